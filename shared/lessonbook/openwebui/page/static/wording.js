// wording.js: Numbers, dates and ids as people read them.

/** @param {number} share */
function percent(share) {
  return `${Math.round(share * 100)}%`;
}

/** @param {number} count @param {string} noun */
function plural(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function dateAndTime(seconds) {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** The last day in its author's time zone. @param {LessonScope} scope @param {string} [locale] */
function endOfLesson({ until, zone }, locale) {
  const date = new Date((until ?? 0) * 1000);
  const dateStyle = locale ? "short" : "medium";
  try {
    return date.toLocaleDateString(locale, { dateStyle, timeZone: zone || "UTC" });
  } catch {
    // The server takes a zone that it does not know for UTC too.
    return date.toLocaleDateString(locale, { dateStyle, timeZone: "UTC" });
  }
}

/** As a date field has it, which is the Swedish way. @param {LessonScope} scope */
function lastDay(scope) {
  return scope.until === null ? "" : endOfLesson(scope, "sv");
}

/** A folder's name, or else one that a program gave. @param {string} project */
function projectLabel(project) {
  if (!project.startsWith("folder:")) return `Project: ${project}`;
  return `Folder: ${session.folders[project]?.name ?? "(deleted)"}`;
}

/** @param {string} id */
function modelName(id) {
  return Object.hasOwn(session.models, id) ? (session.models[id] ?? id) : id;
}

/** @param {string} audience */
function audienceName(audience) {
  return session.audiences[audience] ?? "A group";
}

/** @param {unknown} error */
function errorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
