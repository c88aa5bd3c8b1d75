// What the routes under /lessonbook/api/ take and answer, as far as the script uses it. Times are Unix seconds.

type LessonAction =
  "edit" | "share" | "pause" | "restore" | "delete" | "mute" | "unmute" | "approve" | "decline" | "withdraw";
type Relation = "" | "same_question" | "conflict" | "overrides" | "replaces";
type SessionAction = "review" | "insights" | "health" | "name_reviewers";
type LessonStatus = "active" | "paused" | "draft" | "proposed" | "declined" | "deleted";
type LessonView = "all" | "mine" | "shared" | "paused" | "drafts" | "muted" | "deleted";
type Thumb = "up" | "down" | "none";
type Verdict = "wrong" | "did_not_apply" | "ignored";
type Finding = "followed" | "broken" | "not_relevant" | "unsure";
type ReplayResult = "knows" | "follows" | "ignores" | "misapplies" | "unsure";
/** Display names by id. */
type Names = Record<string, string>;

interface Session {
  /** By project. The user can choose those that are `open`. */
  folders: Record<string, { name: string; open?: boolean }>;
  actions: SessionAction[];
  new_lesson_audiences: string[];
  /** Whether what this user shares waits for an admin. */
  needs_review: boolean;
  /** The audiences for which this user can import without review. */
  reviews: string[];
  sharing: "review" | "everyone" | "off";
  /** By audience code: "private", "everyone" or "group:<id>". */
  audiences: Names;
  models: Names;
  /** How many proposals wait for review. */
  waiting: number;
  /** How many suggestions wait for this user. */
  offers: number;
  /** How many conflicts wait for this user's decision. */
  conflicts: number;
  /** Whether the capture valve lets chats be read. */
  captures: boolean;
}

interface LessonScope {
  always: boolean;
  until: number | null;
  project: string | null;
  zone: string;
}

interface EditableFields extends LessonScope {
  text: string;
  when: string;
  examples: string[];
  near_misses: string[];
  models: string[];
}

/** As a form sends them. A last day is a date, as in 2027-03-31. */
type TypedFields = Omit<EditableFields, "until" | "zone"> & { until: number | string | null };

interface RelatedLesson {
  id: string;
  text: string;
  audience: string;
  status: LessonStatus;
  note: string;
}

interface Lesson extends EditableFields, RelatedLesson {
  /** After a change: others can read its folder who do not receive it. */
  barred?: boolean;
  /** Only admins learn who wrote a lesson. */
  user: string | null;
  mine: boolean;
  /** What this user can do to it. The script has no rule of its own about that. */
  actions: (LessonAction | "settle")[];
  /** Those that "share" offers. */
  audiences: string[];
  /** What an edit starts from: the lesson, or its author's waiting edit. */
  editable: EditableFields & { model_written: string[] };
  /** For the admin who reviews a proposal. */
  warnings: string[];
  origin: string;
  /** The id of its source, if it came from a file. */
  imported_from: string;
  taught_at: number;
  changeable: boolean;
  /** Whether a model has compared it with its neighbours, and those that it contradicts. */
  compared: boolean;
  rivals: RelatedLesson[];
  muted: boolean;
  expanding: boolean;
  proposal: RelatedLesson | null;
  /** Of a proposal: the lesson that approval will update. */
  source: ProposedOver | null;
  /** A lesson in use that this one, or its source, is linked to. */
  older: RelatedLesson | null;
  relation: Relation;
  expired: boolean;
  lacks_subject: boolean;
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
  source?: string;
}

interface LessonPage {
  lessons: Lesson[];
  total: number;
  start: number;
  page: number;
  at: number;
  names: Names;
}

interface Offer extends LessonScope {
  id: string;
  text: string;
  /** What the user must still say. */
  question: string;
  chat_id: string;
  /** Those to offer beside the user alone. The first is the default, unless the rule is personal. */
  teams: string[];
  personal: boolean | null;
  pasted: boolean;
  said_at: number;
  /** The lesson that it would change. */
  lesson: RelatedLesson | null;
  /** The lesson that it contradicts. */
  older: RelatedLesson | null;
  lacks_subject: boolean;
}

interface Offers {
  offers: Offer[];
  reading: RunProgress;
}

/** `total` is 0 unless something is running. */
interface RunProgress {
  done: number;
  total: number;
  problem: string;
}

interface ReadingPlan {
  calls: number;
  chats: number;
  more: boolean;
  without_model: number;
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
  placement: "match" | "earlier" | "book";
  /** What a model's check found, and whether the user has said that the reply was fine all the same. */
  finding: Finding | null;
  overruled: boolean;
}

interface Reply {
  model: string;
  at: number;
  chat_id: string;
  /** Blank if the chat is not saved. */
  prompt: string;
  thumb: Thumb;
  lessons: GivenLesson[];
  /** They matched, but there was no room. */
  left_out: Lesson[];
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
  shared_place: boolean;
  text: string;
  lessons: (MatchedLesson & { used: boolean; in_book: boolean })[];
  /** How many lessons the model gets besides the matches. */
  book: number;
  /** What this model gets and why, as a sentence that lacks its subject. */
  book_note: string;
  words_only: boolean;
  /** Why this user gets no lessons at all from this model. */
  off: Hindrance | null;
  why_not: Hindrance | null;
}

interface RatingDay {
  at: number;
  ups: number;
  downs: number;
}

interface Interval {
  estimate: number;
  low: number;
  high: number;
}

interface Trust extends Interval {
  model: string;
  domain: string | null;
  count: number;
  one_sided: boolean;
}

interface FollowRate {
  followed: number;
  count: number;
  low: number;
  high: number;
}

interface Neglected {
  lessons: Lesson[];
  total: number;
  /** How many more there are among other people's private lessons. */
  private: number;
}

interface Proof {
  repeats: {
    weeks: { at: number; new: number; missed: number; ignored: number }[];
    lessons: { lesson: RelatedLesson; missed: number; ignored: number }[];
    unlisted: number;
  };
  following: {
    models: Record<string, FollowRate>;
    leader: string | null;
    /** The row without a lesson stands for other people's private ones. */
    lessons: { lesson: RelatedLesson | null; rates: Record<string, FollowRate>; stressed_for: string[] }[];
    more: number;
    overruled: number;
    unsure: number;
  };
  neglected: Record<"expired" | "unused", Neglected>;
  book: BookState;
  summary: string;
  check: "auto" | "on" | "off";
  unused_days: number;
}

interface ReplayTrial {
  kind: "without" | "with" | "near";
  prompt: string;
  answer: string | null;
  right: boolean | null;
  judged: boolean;
}

interface Replay {
  model: string;
  judge: string;
  at: number;
  result: ReplayResult | null;
  answered: boolean;
  /** Empty unless one lesson was asked for. */
  trials: ReplayTrial[];
}

interface Replays {
  lessons: { lesson: RelatedLesson; replays: Replay[] }[];
  progress: RunProgress;
  most_models: number;
}

interface ReplayChoice {
  models: string[];
  id?: string;
  resume: boolean;
}

interface ReplayPlan {
  kept_private: number;
  calls: number;
  lessons: number;
  more: boolean;
  finished: number;
  without_examples: number;
  /** Blank if no model may judge. */
  judge: string;
  judge_untested: boolean;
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
  failing: boolean;
  failures: number;
  error: string;
  retry_at: number;
  aptitudes: Aptitude[];
}

interface HealthFinding {
  check: string;
  state: "ok" | "warning" | "problem";
  detail: string;
  fix: string;
}

interface Health {
  findings: HealthFinding[];
  warnings: string[];
  task_models: TaskModel[];
  expansion_problem: string;
  next_retry_at: number | null;
  embedder: { name: string; problem: string } | null;
}

type ExportFormat = "md" | "csv" | "jsonl";
type FileColumn = [heading: string, use: string];

interface Files {
  sources: LessonSource[];
  imports: { id: string; label: string; at: number }[];
  omissions: Record<ExportFormat, string>;
}

interface RowChoice {
  join?: boolean;
  use?: boolean;
  /** In place of the row's own words. Each becomes a lesson. */
  texts?: string[];
  when?: string;
  /** For the script alone. */
  byModel?: boolean;
}

interface ImportChoices {
  encoding: string;
  layout: string;
  /** By their number, from 1. */
  columns: Names;
  headless: boolean;
  fill: boolean;
  skip_bad: boolean;
  rows: Record<number, RowChoice>;
  /** Of which the file is a new version. Blank: of none. Left out: the server tells it from the file. */
  source?: string;
  /** Of the lessons that are shared at once. */
  audience?: string;
}

type ProposedOver = RelatedLesson & LessonScope & { when: string; models: string[] };

interface LessonSource {
  id: string;
  name: string;
  at: number;
  lessons: number;
  followable: boolean;
}

type PairDecision = "replace" | "merge" | "both";

interface OpenPair {
  finding: "contradicts" | "same";
  winner: Lesson;
  loser: Lesson;
}

/** Of the lessons whose conflicts this user can settle. */
interface BookState {
  pairs: OpenPair[];
  conflicts: number;
  restatements: number;
  lessons: number;
  compared: number;
  waiting: number;
  calls: number;
  obstacle: string;
}

interface ImportedRow extends LessonScope {
  number: number;
  place: string;
  outcome: "new" | "known" | "filled" | "left_out" | "changed" | "removed" | "kept";
  text: string;
  when: string;
  /** Why it is left out. */
  why: string;
  someone_elses: boolean;
  audience: string;
  status: LessonStatus | "";
  models: string[];
  /** What its lesson says before the change. */
  was: string;
  was_when: string;
  /** The numbers of the rows that were joined to it. */
  joined: number[];
}

/** One line of an import's answer. The last has a `summary`, or a refusal's `detail`. */
interface ImportState {
  progress?: number;
  summary?: string;
  adds?: boolean;
  detail?: string;
  rows?: ImportedRow[];
  /** How many rows are not listed. */
  more?: number;
  fillable?: number;
  model_calls?: number;
  comparing?: string;
  /** The refusal asks whether the file is a new version of this source. */
  may_follow?: string;
  source?: string;
  undo?: string;
  encoding?: string;
  layout?: string;
  columns?: FileColumn[];
  warnings?: string[];
  /** The refusal is about one lesson. */
  bad_row?: boolean;
}

type ManyAction = "share" | "scope" | "pause" | "restore" | "delete" | "decline" | "approve";

/** Those with these ids, or all that a search finds. */
interface ChosenLessons {
  ids?: string[];
  view?: LessonQuery["view"];
  q?: string;
  source?: string;
  seen_at: number;
}

interface ManyOutcome {
  action: ManyAction;
  done: number;
  total: number;
  problem: string;
  changed: number;
  proposed: number;
  /** Their ids, by cause. */
  refused: Record<string, string[]>;
  undo: string;
}

type Remedy =
  "turn_on" | "restore" | "unmute" | "no_end" | "add_model" | "any_folder" | "does_apply" | "add_example" | "add_cue";

interface Hindrance {
  cause: string;
  remedy: Remedy | "";
  /** Nothing hinders it. */
  given: boolean;
}

interface PromptTrial {
  prompt: string;
  model: string;
  project: string;
  /** Of a lesson that was expected. */
  id?: string;
}

interface GetRoutes {
  unfinished: { query: never; answer: { change: ManyOutcome | null } };
  session: { query: never; answer: Session };
  lessons: { query: LessonQuery; answer: LessonPage };
  lesson: { query: { id: string }; answer: LessonWithHistory };
  reply: { query: { reply: string }; answer: Reply };
  offers: { query: never; answer: Offers };
  insights: { query: never; answer: Insights };
  proof: { query: never; answer: Proof };
  replays: { query: { id: string }; answer: Replays };
  health: { query: never; answer: Health };
  files: { query: never; answer: Files };
  sources: { query: never; answer: { sources: LessonSource[] } };
  reviewers: { query: never; answer: { reviewers: { user: string; name: string; audience: string }[] } };
  conflicts: { query: never; answer: BookState };
}

/** The fields of each route that answers with the changed lesson. */
interface LessonChanges {
  add: TypedFields & { audience?: string; guided: boolean };
  edit: TypedFields & { id: string; seen: EditableFields };
  share: { id: string; audience: string; when?: string };
  settle: { id: string; replacing: boolean };
  "settle-pair": { id: string; other: string; decision: PairDecision; text: string | undefined };
  accept: { id: string; text: string; when: string; audience?: string; replacing?: boolean };
  pause: { id: string };
  restore: { id: string; undo?: boolean };
  delete: { id: string };
  mute: { id: string };
  unmute: { id: string };
  approve: { id: string; seen_at: number; replacing?: boolean };
  decline: { id: string; reason: string };
}

interface PostFields extends LessonChanges {
  rate: RatingChange & { reply: string };
  try: PromptTrial;
  mend: PromptTrial & { remedy: Remedy };
  many: ChosenLessons & { action: ManyAction; audience?: string; scope?: Partial<TypedFields> };
  "undo-many": { id: string };
  "undo-import": { id: string };
  "check-book": Record<string, never>;
  "name-reviewer": { email: string; audience: string };
  "remove-reviewer": { id: string; audience: string };
  distil: { text: string; when: string };
  refuse: { id: string };
  fine: { reply: string; id: string; fine: boolean };
  "plan-replay": ReplayChoice;
  "start-replay": ReplayChoice & { calls: number };
  "stop-replay": Record<string, never>;
  "plan-reading": Record<string, never>;
  "start-reading": { calls: number };
  "stop-reading": Record<string, never>;
  retry: Record<string, never>;
  retest: { model: string; task: string };
  overrule: { model: string; task: string; overrule: Overrule };
}

interface PostAnswers extends Record<keyof LessonChanges, Lesson> {
  rate: Reply;
  try: Trial;
  mend: { status: LessonStatus };
  many: ManyOutcome;
  "undo-many": { summary: string };
  "undo-import": { summary: string };
  "check-book": object;
  "name-reviewer": { name: string };
  "remove-reviewer": object;
  /** The rules are null while the model takes its test. */
  distil: { rules: string[] | null };
  add: Lesson & { new: boolean; remark: string };
  refuse: unknown;
  fine: Reply;
  "plan-replay": ReplayPlan;
  "start-replay": Replays;
  "stop-replay": Replays;
  "plan-reading": ReadingPlan;
  "start-reading": Offers;
  "stop-reading": Offers;
  retry: Health;
  retest: Health;
  overrule: Health;
}
