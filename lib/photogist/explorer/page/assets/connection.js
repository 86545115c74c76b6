// HTTP requests, and the state of the connection: status polling, outage detection and the notice.

import { getElement } from "./dom.js";

const POLL_INTERVAL_MS = 3000;
const RETRY_INTERVAL_MS = 1000;
const STATUS_TIMEOUT_MS = 5000; // Only the status has a timeout: a first search can take longer on a healthy server.
const GATEWAY_ERROR_STATUSES = [502, 503, 504]; // Without a `detail`, they come from a proxy whose server is down.

export class NotFoundError extends Error {}

export class ConnectionError extends Error {
  constructor() {
    super("The server is not responding. Check that it is running.");
  }
}

/** The messages of the current outage, by the poll or retry loop that observes it. @type {Map<object, string>} */
const outageMessages = new Map();
/** Aborts the pending requests when the server hangs, so that none of them waits forever. */
let pendingRequests = new AbortController();
let hasRequestFailed = false;
/** Ends the wait before the next poll. */
let requestPoll = () => {};

/**
 * Fetch `api/{path}` and return its body. Throw `ConnectionError` if the server is unreachable or the transfer is
 * interrupted, `NotFoundError` for status 404, and `Error` for any other status.
 * @param {string} path @param {RequestInit} [options]
 */
export async function fetchBytes(path, options) {
  const response = await fetch(`api/${path}`, { signal: pendingRequests.signal, ...options }).catch(() => null);
  const body = await response?.arrayBuffer().catch(() => null);
  if (response?.ok && body) return body;
  const detail = (await new Response(body).json().catch(() => null))?.detail;
  const hasDetail = typeof detail === "string";
  if (!response || !body || (GATEWAY_ERROR_STATUSES.includes(response.status) && !hasDetail)) {
    hasRequestFailed = true;
    if (!outageMessages.size) requestPoll();
    throw new ConnectionError();
  }
  const message = hasDetail ? detail : `The server returned status ${response.status}.`;
  throw response.status === 404 ? new NotFoundError(message) : new Error(message);
}

/** @param {string} path @param {RequestInit} [options] */
export async function fetchJson(path, options) {
  return JSON.parse(new TextDecoder().decode(await fetchBytes(path, { cache: "no-cache", ...options })));
}

/** @returns {Promise<StatusResponse>} */
export const fetchStatus = () => fetchJson("status.json", { signal: AbortSignal.timeout(STATUS_TIMEOUT_MS) });

/**
 * Call `sendRequest` until it succeeds, and show the notice while it fails.
 * @template Result @param {() => Promise<Result>} sendRequest
 */
export async function retryUntilSuccess(sendRequest) {
  for (;;) {
    try {
      const result = await sendRequest();
      updateNotice(sendRequest, null);
      return result;
    } catch (error) {
      updateNotice(sendRequest, /** @type {Error} */ (error));
      await new Promise((resolve) => setTimeout(resolve, RETRY_INTERVAL_MS));
    }
  }
}

/**
 * Poll the status while the page is visible, and call `onStatus` after each success. `isReconnected` is true if a
 * request has failed since the previous call. An exported site is polled only after a failure.
 * @param {(status: StatusResponse, isReconnected: boolean) => unknown} onStatus
 */
export async function watchStatus(onStatus) {
  document.addEventListener("visibilitychange", () => requestPoll());
  for (let isExported = false; ; ) {
    await new Promise((resolve) => {
      requestPoll = () => resolve(null);
      setTimeout(resolve, POLL_INTERVAL_MS);
    });
    if (document.hidden || (isExported && !hasRequestFailed)) continue;
    const status = await retryUntilSuccess(pollStatus);
    onStatus(status, hasRequestFailed);
    hasRequestFailed = false;
    isExported = status.exported;
  }
}

/** Fetch the status. If the server does not respond, abort the other pending requests. */
async function pollStatus() {
  try {
    return await fetchStatus();
  } catch (error) {
    hasRequestFailed = true;
    if (error instanceof ConnectionError) {
      pendingRequests.abort();
      pendingRequests = new AbortController();
    }
    throw error;
  }
}

/** Record the `error` that `observer` last saw, and show the oldest one. @param {object} observer @param {Error | null} error */
function updateNotice(observer, error) {
  if (error) outageMessages.set(observer, `${error.message} Retrying…`);
  else if (!outageMessages.delete(observer)) return;
  const [notice, [message = ""]] = [getElement("#connection-notice"), outageMessages.values()];
  notice.hidden = !message;
  if (notice.textContent !== message) notice.textContent = message; // Each change is announced by screen readers.
}
