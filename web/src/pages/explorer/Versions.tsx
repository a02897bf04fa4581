import { useState } from "react";
import { useApi, useStatus } from "@/api";
import { describeChanges, formatCount, formatTime } from "@/format";
import { Ago, Empty, ForAdmins, Loaded } from "@/ui";
import { Diff } from "./Diff";
import { Rollback } from "./Rollback";
import type { Described } from "./sql";

const marks = [
  ["inserted", "+", "ok"],
  ["updated", "~", "warn"],
  ["deleted", "−", "danger"],
] as const;

export function Versions({ object }: { object: Described }) {
  const query = useApi("GET /objects/{object}/versions", { path: { object: object.name } }, { live: [object.name] });
  const versions = (query.data?.versions ?? []).toSorted((a, b) => b.version - a.version);
  const stream = useStatus().data?.objects?.find((s) => s.object === object.name && s.kind === "stream")?.name;
  const [wanted, setWanted] = useState<number>();
  const [shown, setShown] = useState(100);
  const chosen = versions.find(({ version }) => version === wanted) ?? versions[0];
  return (
    <Loaded query={query}>
      {() =>
        !chosen ? (
          <Empty title="No version is kept">
            Versions expire after the lake's retention period. The next change appears here.
          </Empty>
        ) : (
          <div className="explorer grow">
            <div className="versions scroll" role="group" aria-label="Versions">
              {versions.slice(0, shown).map((version) => (
                <button
                  key={version.version}
                  type="button"
                  aria-pressed={version === chosen}
                  onClick={() => setWanted(version.version)}
                >
                  <span className="row">
                    <strong className="grow">Version {version.version}</strong>
                    <span className="muted small">
                      <Ago time={version.time} />
                    </span>
                  </span>
                  <span className="row small num" title={describeChanges([version])}>
                    {marks.map(
                      ([change, mark, tone]) =>
                        version[change] > 0 && (
                          <span key={change} className={`toned tone-${tone}`}>
                            {mark}
                            {formatCount(version[change])}
                          </span>
                        ),
                    )}
                  </span>
                </button>
              ))}
              {versions.length > shown && (
                <button type="button" onClick={() => setShown(shown + 100)}>
                  Show earlier versions
                </button>
              )}
            </div>
            <div className="explorer-object grow">
              <div className="explorer-tools version-head row wrap">
                <div className="stack tight grow">
                  <h2>
                    Version {chosen.version}: {describeChanges([chosen])}
                  </h2>
                  <span className="muted">{[formatTime(chosen.time), chosen.note].filter(Boolean).join(" · ")}</span>
                </div>
                {stream && chosen !== versions[0] && (
                  <ForAdmins>
                    <Rollback key={chosen.version} stream={stream} to={chosen.version} />
                  </ForAdmins>
                )}
              </div>
              <Diff object={object} version={chosen} />
            </div>
          </div>
        )
      }
    </Loaded>
  );
}
