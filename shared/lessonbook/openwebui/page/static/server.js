// server.js: Calls to the server.

const MOUNT_RETRIES = 3;
const HOLDS_CREDENTIAL = 409;

class RefusalError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
function isRefusal(error, status) {
  return error instanceof RefusalError && error.status === status;
}

/** Until the page is mounted, the host's web app answers in its place. @param {Response} response */
function isUnmounted(response) {
  return response.status === 405 || (response.ok && response.headers.get("content-type")?.includes("html"));
}

/** @param {Response} response */
async function readRefusal(response) {
  /** @type {{ detail?: string }} */
  const { detail } = await response.json().catch(() => ({}));
  return new RefusalError(detail ?? `The server answered ${response.status}.`, response.status);
}

function signedHeaders() {
  return { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
}

/** A POST if there is a body. @param {string} route @param {object} query @param {BodyInit} [body] */
async function callServer(route, query = {}, body) {
  const headers = signedHeaders();
  const url = `/lessonbook/api/${route}?${new URLSearchParams(Object.entries(query))}`;
  for (let retries = 0; retries <= MOUNT_RETRIES; retries++) {
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body }).catch(() => {
      throw new Error("The server cannot be reached. Try again in a moment.");
    });
    if (!isUnmounted(response)) {
      if (response.ok) return response;
      throw await readRefusal(response);
    }
    // This worker has just started. Listing the models makes it load the function, which mounts the page.
    await fetch("/api/models", { headers });
  }
  throw new Error("Lessonbook is not running on this server.");
}

/**
 * @template {keyof GetRoutes} Route
 * @param {Route} route @param {GetRoutes[Route]["query"]} [query] @returns {Promise<GetRoutes[Route]["answer"]>}
 */
async function get(route, query) {
  return (await callServer(route, query)).json();
}

/**
 * @template {keyof PostFields} Route
 * @param {Route} route @param {PostFields[Route]} fields @returns {Promise<PostAnswers[Route]>}
 */
async function post(route, fields) {
  const body = JSON.stringify(fields);
  const response = await callServer(route, {}, body).catch((/** @type {unknown} */ error) => {
    const confirmed = isRefusal(error, HOLDS_CREDENTIAL) && confirm(`${errorMessage(error)} Save it all the same?`);
    if (!confirmed) throw error;
    return callServer(route, { allow_credential: true }, body);
  });
  return response.json();
}
