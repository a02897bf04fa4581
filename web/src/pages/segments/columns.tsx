import type { Definition, ObjectStatus } from "@/api";
import { asSettings } from "@/authoring/settings";
import { formatCount } from "@/format";
import { Badge, StateBadge, type Column } from "@/ui";
import { describeDestination } from "./Destination";

/** What the lists of activations and of actions both show. */
export const deliveryColumns = (status: (item: Definition) => ObjectStatus | undefined): Column<Definition>[] => [
  {
    header: "Destination",
    wrap: true,
    cell: ({ settings }) => describeDestination(asSettings(asSettings(settings).to)),
  },
  { header: "Waiting", right: true, cell: (item) => formatCount(status(item)?.backlog ?? 0) },
  {
    header: "State",
    cell: (item) => {
      const { state = "not built", detail, rejected } = status(item) ?? {};
      return (
        <span className="row">
          <StateBadge state={state} title={detail} />
          {!!rejected && <Badge tone="warn">{formatCount(rejected)} set aside</Badge>}
        </span>
      );
    },
  },
];
