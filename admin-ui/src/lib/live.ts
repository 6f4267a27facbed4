// The figures that the live pages share.
import { MonitorService, type Sample } from "@api/monitor";
import { type SettingChange, TuningService } from "@api/tuning";
import { useState } from "preact/hooks";

import { call } from "./api";
import { useQuery } from "./hooks";

export const tuning = TuningService.method;
const monitor = MonitorService.method;

/** A gateway that hangs must not go on looking healthy. */
const PATIENCE = { timeoutMs: 15_000 };

/** In seconds: each span of the charts, and a step that keeps its answer under 200 samples. */
export const SPANS = new Map([
  [60, 1],
  [300, 2],
  [900, 5],
  [3600, 20],
]);

export interface History {
  spanSeconds: number;
  setSpan: (seconds: number) => void;
  samples: Sample[];
  changes: SettingChange[];
  reload: () => void;
}

export function useStatus() {
  return useQuery(() => call(monitor.getStatus, {}, PATIENCE), "", 1000);
}

// Kept from one page to the next.
let lastSpan = 300;

export function useHistory(): History {
  const [spanSeconds, setSpan] = useState(lastSpan);
  lastSpan = spanSeconds;
  const stepSeconds = SPANS.get(spanSeconds) ?? 1;
  const { data, reload } = useQuery(
    () =>
      Promise.all([
        call(monitor.getHistory, { spanSeconds, stepSeconds }, PATIENCE),
        call(tuning.listSettingChanges, {}, PATIENCE),
      ]),
    String(spanSeconds),
    Math.min(stepSeconds, 5) * 1000,
  );
  const samples = data?.[0].samples ?? [];
  return { spanSeconds, setSpan, samples, changes: data?.[1].changes ?? [], reload };
}
