import type { CubeName, Filters } from "../data/cube";
import type { Facts } from "../data/facts";
import type { Unit } from "../format";

/** A figure that each call path has. */
export interface Metric {
  key: string;
  label: string;
  unit: Unit;
  cube: CubeName;
  column: string;
  where?: Filters;
}

function metric(key: string, label: string, unit: Unit, cube: CubeName, column: string): Metric {
  return { key, label, unit, cube, column };
}

export const TIME = metric("time", "Time", "seconds", "profile", "self_s");
export const WAITING = metric("waiting", "Waiting", "seconds", "waits", "wait_s");

export function metricsOf({ run, counters }: Facts): Metric[] {
  const io = [metric("io", "Bytes read and written", "bytes", "io", "bytes")];
  const heap = [
    metric("peak", "Memory held at the peak", "bytes", "allocations", "peak_bytes"),
    metric("allocated", "Memory allocated", "bytes", "allocations", "bytes"),
  ];
  return [
    TIME,
    WAITING,
    metric("caused", "Waiting caused in others", "seconds", "charges", "caused_s"),
    metric("critical", "Time on the critical path", "seconds", "charges", "critical_s"),
    metric("calls", "Calls", "count", "profile", "calls"),
    metric("sent", "Bytes sent", "bytes", "profile", "bytes_sent"),
    metric("received", "Bytes received", "bytes", "profile", "bytes_received"),
    metric("switched", "Time without a core", "seconds", "profile", "switched_out_s"),
    ...(run.has_io ? io : []),
    ...(run.has_allocations ? heap : []),
    ...counters.map(({ name }) => ({
      ...metric(`counter:${name}`, name, "count", "counters", "value"),
      where: { counter: name },
    })),
  ];
}

export function chosenMetric(facts: Facts, key: string | undefined): Metric {
  return metricsOf(facts).find((each) => each.key === key) ?? TIME;
}
