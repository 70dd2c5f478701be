// The parts of the service's replies that the dashboard reads.

type Reading = number | string | boolean | null;

interface Stream {
  name: string;
  seq: number;
  sizes: Record<string, number>;
  accuracy: { top1: number | null; top5: number | null; projection_error?: Record<string, number> };
  fault?: string;
}

interface Happening {
  seq: number;
  time: number;
  track: string | null;
  percepts: Atom[];
  values?: Record<string, Reading>;
  surprise: number | null;
}

interface Milestone {
  seq: number;
  top1: number | null;
  top5: number | null;
  projection_error: number | null;
}

interface Recent {
  seq: number;
  missed: boolean;
  events: Happening[];
  accuracy: Milestone[];
}

interface Atom {
  predicate: string;
  args: string[];
}

interface Prediction extends Atom {
  probability: number;
  eta: number | null;
  explanation?: Explanation;
}

interface Explanation {
  precedent: { atoms: string[]; next: string; count: number; occasions: number } | null;
  mapping: { then: string; now: string }[];
  generic_space: string[];
  blend: { atoms: string[]; next: string } | null;
  reasons: { part: string | null; evidence: string; weight: number }[];
}

interface Situation {
  atoms: string[];
  count: number;
  next: { atom: string; count: number }[];
}

interface Episode {
  fluent: string;
  start: number;
  end: number | null;
  parts: { fluent: string; start: number; end: number }[];
}

interface Step {
  time: number;
  values: Record<string, Reading>;
  low?: Record<string, number>;
  high?: Record<string, number>;
}

interface Projection {
  seq: number;
  steps: Step[];
  alternatives: { weight: number; steps: Step[] }[];
  note?: string;
}

interface Alert {
  watch: string;
  seq: number;
}

/** What the panels are drawn from. */
interface View {
  stream: Stream;
  /** The track that is shown; empty for the default one. */
  track: string;
  /** Of all tracks, oldest first. */
  events: Happening[];
  milestones: Milestone[];
}

/** Draws a card's body, or returns false if there is nothing to show in it. */
type Panel = (body: HTMLElement, view: View) => Promise<boolean>;

type Point = [number, number];
