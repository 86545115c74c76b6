// Search over the labels and tags of all topics. It runs in the page, so it also works in an exported site.

import { computeSearchKey, computeTagKey, listInflections, listNearSpellings } from "./search-keys.js";

/** @import { ApiClient } from "./api-client.js" */
/** @typedef {{ key: string, term: string, node: TopicNode }} IndexEntry `key` is the search key of `term`. */
/** @typedef {IndexEntry & { isWholeName: boolean }} TopicMatch `isWholeName` is false for a part or a misspelling. */

const MAX_MATCHES = 8;
const LAST_WHOLE_NAME_RANK = 2;

/** @type {WeakMap<ApiClient, IndexEntry[]>} */
const indexCache = new WeakMap();

/**
 * Return the topics that match `query`, best first, each with the name that matches it best.
 * @param {ApiClient} client @param {string} query @returns {Promise<TopicMatch[]>}
 */
export async function searchTopics(client, query) {
  const index = indexCache.get(client) ?? (await buildIndex(client));
  indexCache.set(client, index);
  const [tagKey, queryKey] = [computeTagKey(query), computeSearchKey(query)];
  const [inflections, nearSpellings] = [new Set(listInflections(queryKey)), new Set(listNearSpellings(queryKey))];
  /** In order of rank. @type {((entry: IndexEntry) => boolean)[]} */
  const predicates = [
    ({ key, term }) => key === queryKey && computeTagKey(term) === tagKey,
    ({ key }) => key === queryKey,
    ({ key }) => inflections.has(key),
    ({ key }) => key.startsWith(queryKey),
    ({ key }) => nearSpellings.has(key),
    ({ key }) => key.includes(queryKey),
  ];
  /** @type {Map<TopicNode, TopicMatch>} */
  const matchByNode = new Map();
  for (const [rank, predicate] of queryKey ? predicates.entries() : []) {
    for (const entry of index.filter(predicate)) {
      if (!matchByNode.has(entry.node)) {
        matchByNode.set(entry.node, { ...entry, isWholeName: rank <= LAST_WHOLE_NAME_RANK });
      }
    }
  }
  return [...matchByNode.values()].slice(0, MAX_MATCHES);
}

/**
 * Replace each topic parameter of `route` that is a topic's name or tag, such as "Cats", with the topic's id. Return
 * `route` itself if there is none.
 * @param {ApiClient} client @param {import("./route.js").Route} route
 */
export async function resolveTopicNames(client, route) {
  let resolvedRoute = route;
  for (const parameter of /** @type {const} */ (["topic", "focus", "within"])) {
    const name = route[parameter];
    const [match] = name === undefined || client.nodesById.has(name) ? [] : await searchTopics(client, name);
    if (match?.isWholeName) resolvedRoute = { ...resolvedRoute, [parameter]: match.node.topic_id };
  }
  return resolvedRoute;
}

/** @param {ApiClient} client @returns {Promise<IndexEntry[]>} */
async function buildIndex(client) {
  const labels = client.network.topics.map((node) => ({ tag: node.label, topic_id: node.topic_id }));
  return [...labels, ...(await client.fetchTags())].flatMap(({ tag, topic_id }) => {
    const node = client.nodesById.get(topic_id);
    return node ? { key: computeSearchKey(tag), term: tag, node } : [];
  });
}
