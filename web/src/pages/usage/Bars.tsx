import "./bars.css";
import type { Schemas } from "@/api";
import { stepID } from "@/kinds";
import { StepName } from "@/ui";

type Line = Schemas["UsageLine"];

interface BarsProps {
  lines: Line[];
  series: { name: string; color: string; of: (line: Line) => number }[];
  format: (value: number) => string;
}

/** Bars that lie down, so that each step's name has room. */
export function Bars({ lines, series, format }: BarsProps) {
  const longest = Math.max(...lines.flatMap((line) => series.map(({ of }) => of(line))));
  if (lines.length === 0) return <p className="muted">There is nothing to show for this period.</p>;
  return (
    <figure className="chart">
      {lines.map((line) => (
        <div key={stepID(line)} className="bars">
          <StepName {...line} />
          <div>
            {series.map(({ name, color, of }) => (
              <div key={name} className="row muted num">
                <span
                  className="bar"
                  role="img"
                  aria-label={name}
                  style={{ background: color, width: `calc((100% - 90px) * ${of(line) / longest})` }}
                />
                {format(of(line))}
              </div>
            ))}
          </div>
        </div>
      ))}
      {series.length > 1 && (
        <figcaption className="row wrap muted small">
          {series.map(({ name, color }) => (
            <span key={name} className="row">
              <span className="swatch" style={{ background: color }} />
              {name}
            </span>
          ))}
        </figcaption>
      )}
    </figure>
  );
}
