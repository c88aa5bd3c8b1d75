// The script's own types. They stand here so that the pasted file need not carry them.

/** What an element may hold. Falsy values are left out, so `condition && child` works. */
type Content = Node | string | false | 0 | null | undefined | Content[];
type Tone = "soft" | "info" | "good" | "warn" | "bad";
type Work = () => unknown;
type Fact = [name: string, value: Content];

type Tag = keyof HTMLElementTagNameMap;
/** A tag and its classes, such as "p.soft.words". */
type TagWithClasses = Tag | `${Tag}.${string}`;
type ElementOf<Name> = HTMLElementTagNameMap[Tag & (Name extends `${infer Start}.${string}` ? Start : Name)];
type Properties<Target> = Partial<Omit<Target, "style">> & { style?: Partial<CSSStyleDeclaration> };

interface GuardOptions {
  showError?: (message: string) => void;
  /** Whether both clicks of a double click count. */
  repeats?: boolean;
}

interface ButtonOptions {
  look?: "quiet" | "plain" | "primary";
  pressed?: boolean;
  disabled?: boolean;
  repeats?: boolean;
  /** A button keeps the focus through a change of its label if this stays the same. */
  name?: string;
}

interface ActionButton {
  label: string;
  run: (lesson: Lesson) => unknown;
}

interface CardParts {
  /** The list has said its `when` already. */
  underHeading?: boolean;
  tick?: Content;
  score?: Content;
  details?: Content;
  remarks?: (string | false | undefined)[];
  buttons?: Content;
  /** Shows the whole text, with no link and no status. */
  inReview?: boolean;
}

interface Section {
  /** It is reached from the Lessons section, and is in the navigation only while it is open or something waits. */
  tool?: boolean;
  name: string;
  title: string;
  draw: () => Content | Promise<Content>;
  offered?: () => boolean;
  badge?: () => number;
}

type LessonControls = ReturnType<typeof lessonControls>;
type OfferRow = ReturnType<typeof offerRow>;
/** Shows the list with these changes to its query, on the first page unless they name another. */
type LoadList = (changes: Partial<LessonQuery>) => Promise<void>;

interface ImportForm {
  audience: HTMLSelectElement;
  sources: LessonSource[];
  file?: File;
  shared: HTMLInputElement;
  result: HTMLElement;
  choices: ImportChoices;
  /** Of the latest preview. */
  rows?: ImportedRow[];
  /** Counts the requests, so that a slow answer does not replace a later one. */
  turn: number;
}

type Reread = (changes: Partial<ImportChoices>) => Promise<void>;

interface LessonSelection {
  /** The view and the words for which it was made. */
  search: string;
  ids: Set<string>;
  /** All that the search finds, on every page, apart from `ids`. */
  all: boolean;
  redraw: () => void;
}
