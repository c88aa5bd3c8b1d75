// What the routes under /lessonbook/api/ take and answer, as far as the script uses it. Times are Unix seconds.

type LessonAction =
  "edit" | "share" | "pause" | "restore" | "delete" | "mute" | "unmute" | "approve" | "decline" | "withdraw";
type SessionAction = "review" | "insights" | "health" | "import_shared";
type LessonStatus = "active" | "paused" | "draft" | "proposed" | "declined" | "deleted";
type LessonView = "all" | "mine" | "shared" | "paused" | "drafts" | "muted" | "deleted";
type Thumb = "up" | "down" | "none";
type Verdict = "wrong" | "did_not_apply" | "ignored";
/** Display names by id. */
type Names = Record<string, string>;

interface Session {
  actions: SessionAction[];
  new_lesson_audiences: string[];
  /** Whether what this user shares waits for an admin. */
  needs_review: boolean;
  sharing: "review" | "everyone" | "off";
  /** By audience code: "private", "everyone" or "group:<id>". */
  audiences: Names;
  models: Names;
  /** How many proposals wait for review. */
  waiting: number;
}

interface EditableFields {
  text: string;
  when: string;
  always: boolean;
  examples: string[];
  near_misses: string[];
  models: string[];
}

interface RelatedLesson {
  id: string;
  text: string;
  audience: string;
  status: LessonStatus;
  note: string;
}

interface Lesson extends EditableFields, RelatedLesson {
  /** Only admins learn who wrote a lesson. */
  user: string | null;
  mine: boolean;
  /** What this user can do to it. The script has no rule of its own about that. */
  actions: LessonAction[];
  /** Those that "share" offers. */
  audiences: string[];
  /** What an edit starts from: the lesson, or its author's waiting edit. */
  editable: EditableFields & { model_written: string[] };
  /** For the admin who reviews a proposal. */
  warnings: string[];
  origin: string;
  muted: boolean;
  expanding: boolean;
  proposal: RelatedLesson | null;
  /** Of a proposal: the lesson that approval will update. */
  source: RelatedLesson | null;
  triggers: string[];
  confidence: number;
  uses: number;
  ups: number;
  downs: number;
  updated_at: number;
}

interface LessonWithHistory extends Lesson {
  history: HistoryEntry[];
}

interface HistoryEntry {
  at: number;
  event: string;
  text: string;
  made_by: string;
  /** By field: what people had typed, and this step left out. */
  details: Record<string, string[]>;
}

interface LessonQuery {
  view: LessonView | "review";
  q?: string;
  sort: string;
  page: number;
}

interface LessonPage {
  lessons: Lesson[];
  total: number;
  start: number;
  page: number;
  names: Names;
}

interface MatchedLesson extends Lesson {
  relevance: number;
  basis: string;
}

interface GivenLesson extends MatchedLesson {
  verdict: Verdict | null;
  /** Whether a rating of the reply still counts for this lesson. */
  judged: boolean;
  withheld: boolean;
}

interface Reply {
  model: string;
  at: number;
  chat_id: string;
  /** Blank if the chat is not saved. */
  prompt: string;
  thumb: Thumb;
  lessons: GivenLesson[];
  /** How many of its lessons the user can no longer see. */
  gone: number;
}

interface RatingChange {
  thumb?: Thumb;
  /** The lesson that the verdict is on. */
  id?: string;
  verdict?: Verdict | "none";
}

interface Trial {
  text: string;
  lessons: (MatchedLesson & { used: boolean })[];
}

interface RatingDay {
  at: number;
  ups: number;
  downs: number;
}

interface Trust {
  model: string;
  domain: string | null;
  estimate: number;
  low: number;
  high: number;
  count: number;
}

interface KnownIssue {
  model: string;
  domain: string;
  kind: string;
  count: number;
  advice: string;
}

type Lift = { holdout: number; chats_needed: number } & (
  | { effect: number; low: number; high: number }
  | { effect: null }
);

interface Insights {
  counts: { lessons: number; shared: number; paused: number; ratings: number; ups: number };
  days: RatingDay[];
  trust: Trust[];
  issues: KnownIssue[];
  lift: Lift;
}

type Overrule = "auto" | "on" | "off";

interface Aptitude {
  model: string;
  task: string;
  result: { passed: boolean; right: number; total: number; faults: string[] } | null;
  tested_at: number;
  overrule: Overrule;
  apt: boolean;
  /** Whether its test is queued or running. */
  testing: boolean;
}

interface TaskModel {
  model: string;
  failures: number;
  error: string;
  retry_at: number;
  aptitudes: Aptitude[];
}

interface Health {
  task_models: TaskModel[];
  calls_today: number;
  daily_model_calls: number;
  expansions_given_up: number;
  expansion_problem: string;
  store: { kind: "sqlite" | "postgresql"; location: string };
  embedder: { name: string } | null;
  expansions_waiting: number;
  last_error: { at: number; file: string; cause: string } | null;
  versions: Record<string, string>;
  warnings: string[];
}

/** One line of an import's answer. The last has a `summary`, or a refusal's `detail`. */
interface ImportState {
  progress?: number;
  summary?: string;
  adds?: boolean;
  detail?: string;
}

interface GetRoutes {
  session: { query: never; answer: Session };
  lessons: { query: LessonQuery; answer: LessonPage };
  lesson: { query: { id: string }; answer: LessonWithHistory };
  reply: { query: { reply: string }; answer: Reply };
  insights: { query: never; answer: Insights };
  health: { query: never; answer: Health };
}

/** The fields of each route that answers with the changed lesson. */
interface LessonChanges {
  add: EditableFields & { audience?: string };
  edit: EditableFields & { id: string; seen: EditableFields };
  share: { id: string; audience: string };
  pause: { id: string };
  restore: { id: string; undo?: boolean };
  delete: { id: string };
  mute: { id: string };
  unmute: { id: string };
  approve: { id: string; seen_at: number };
  decline: { id: string; reason: string };
}

interface PostFields extends LessonChanges {
  rate: RatingChange & { reply: string };
  try: { prompt: string; model: string };
  retry: Record<string, never>;
  retest: { model: string; task: string };
  overrule: { model: string; task: string; overrule: Overrule };
}

interface PostAnswers extends Record<keyof LessonChanges, Lesson> {
  rate: Reply;
  try: Trial;
  add: Lesson & { new: boolean; remark: string };
  retry: Health;
  retest: Health;
  overrule: Health;
}
