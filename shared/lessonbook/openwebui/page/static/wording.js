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

/** A lesson's last day, as a date field has it. Days end at midnight UTC. @param {number | null} until */
function lastDay(until) {
  return until === null ? "" : new Date(until * 1000).toISOString().slice(0, 10);
}

/** @param {number} until */
function lastDayInWords(until) {
  return new Date(until * 1000).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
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
