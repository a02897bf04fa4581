import { formatCompact, formatCount } from "@/format";
import { useSize } from "./hooks";

export interface Series {
  name: string;
  /** One for each label. Null leaves a gap. */
  values: (number | null)[];
  color?: string;
}

interface ChartProps {
  label: string;
  kind?: "bar" | "stacked" | "line";
  labels: string[];
  series: Series[];
  height?: number;
}

const margin = { top: 10, right: 12, bottom: 24, left: 48 };

/** About four round steps that cover a range. */
function ticksOver(low: number, high: number): number[] {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, i) => (first + i) * step);
}

export function Chart({ label, kind = "bar", labels, series, height = 220 }: ChartProps) {
  const [ref, room] = useSize();
  const width = Math.max(200, room.width);
  const valueAt = (s: number, i: number) => (Number.isFinite(series[s]?.values[i]) ? series[s]!.values[i]! : null);
  // Negative values have a stack of their own, below the axis.
  const baseAt = (s: number, i: number) => {
    const side = (valueAt(s, i) ?? 0) < 0 ? Math.min : Math.max;
    return kind === "stacked" ? series.slice(0, s).reduce((sum, _, t) => sum + side(0, valueAt(t, i) ?? 0), 0) : 0;
  };
  const tops = series.flatMap((_, s) => labels.map((_, i) => baseAt(s, i) + (valueAt(s, i) ?? 0)));
  const ticks = ticksOver(
    tops.reduce((a, b) => Math.min(a, b), 0),
    tops.reduce((a, b) => Math.max(a, b), 0),
  );
  const [low, high] = [ticks[0]!, ticks.at(-1)!];
  const y = (value: number) => margin.top + ((high - value) / (high - low)) * (height - margin.top - margin.bottom);
  const slot = (width - margin.left - margin.right) / Math.max(1, labels.length);
  const x = (i: number) => margin.left + slot * (i + 0.5);
  const lanes = kind === "bar" ? series.length : 1;
  const barWidth = Math.min(44, (slot * 0.72) / lanes);
  const labelEvery = Math.ceil(
    Math.min(52, 12 + 6.5 * labels.reduce((most, text) => Math.max(most, text.length), 0)) / slot,
  );
  const letters = Math.floor((slot * labelEvery - 6) / 6.2);
  const color = (s: number) => series[s]?.color ?? `var(--c${(s % 6) + 1})`;

  const bars = (s: number) =>
    labels.map((_, i) => {
      const value = valueAt(s, i);
      if (!value) return null;
      const [from, to] = [y(baseAt(s, i)), y(baseAt(s, i) + value)];
      const size = Math.max(1.5, Math.abs(from - to));
      const left = x(i) + barWidth * ((kind === "bar" ? s : 0) - lanes / 2);
      return (
        <rect key={i} x={left} y={value > 0 ? from - size : from} width={barWidth * 0.94} height={size} rx={1.5} />
      );
    });
  const line = (s: number) => {
    const points = labels.flatMap((_, i) => (valueAt(s, i) === null ? [] : [{ i, y: y(valueAt(s, i)!) }]));
    const path = points.map((point, n) => `${points[n - 1]?.i === point.i - 1 ? "L" : "M"}${x(point.i)} ${point.y}`);
    return (
      <>
        <path d={path.join("")} fill="none" stroke={color(s)} strokeWidth={2} strokeLinejoin="round" />
        {slot > 8 && points.map((point) => <circle key={point.i} cx={x(point.i)} cy={point.y} r={2.5} />)}
      </>
    );
  };

  return (
    <figure className="chart" ref={ref}>
      <svg role="img" aria-label={label} height={height}>
        {ticks.map((tick) => (
          <g key={tick}>
            <line x1={margin.left} x2={width - margin.right} y1={y(tick)} y2={y(tick)} />
            <text x={margin.left - 8} y={y(tick) + 4} textAnchor="end">
              {formatCompact(tick)}
            </text>
          </g>
        ))}
        {series.map((_, s) => (
          <g key={s} fill={color(s)}>
            {kind === "line" ? line(s) : bars(s)}
          </g>
        ))}
        {labels.map((text, i) => (
          <g key={i}>
            {i % labelEvery === 0 && (
              <text x={x(i)} y={height - 6} textAnchor="middle">
                {text.length > letters ? `${text.slice(0, letters - 1)}…` : text}
              </text>
            )}
            <rect className="chart-slot" x={x(i) - slot / 2} y={margin.top} width={slot} height={y(low) - margin.top}>
              <title>
                {[
                  text,
                  ...series.map(
                    ({ name }, s) => `${name}: ${valueAt(s, i) === null ? "none" : formatCount(valueAt(s, i)!)}`,
                  ),
                ].join("\n")}
              </title>
            </rect>
          </g>
        ))}
      </svg>
      {series.length > 1 && (
        <figcaption className="row wrap muted small">
          {series.map(({ name }, s) => (
            <span key={s} className="row">
              <span className="swatch" style={{ background: color(s) }} />
              {name}
            </span>
          ))}
        </figcaption>
      )}
    </figure>
  );
}
