// Clients for one revision of the lake: one for the server's API, and one for the static files of an exported site.

import { ConnectionError, fetchBytes, fetchJson, fetchStatus, NotFoundError } from "./connection.js";
import { ThumbnailCache } from "./thumbnail-cache.js";

const MAX_CACHED_RESPONSES = 8;

/** @typedef {Record<string, string | number>} Query */

/** @param {string} path @param {Query} [query] */
const formatUrl = (path, query) =>
  query ? `${path}?${new URLSearchParams(/** @type {Record<string, string>} */ (query))}` : path;

/** @param {unknown} body @returns {RequestInit} */
const createPostOptions = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

/**
 * Return a client for the revision that is currently served. An edit changes no image, so the thumbnails of
 * `previousClient` are kept if the build is the same.
 * @param {ApiClient | null} [previousClient]
 */
export async function createClient(previousClient) {
  /** @type {[StatusResponse, NetworkResponse]} */
  const [status, network] = await Promise.all([fetchStatus(), fetchJson("network.json")]);
  const thumbnails =
    previousClient?.network.build_id === network.build_id
      ? previousClient.thumbnails
      : new ThumbnailCache(status.exported ? fetchThumbnailFiles : fetchThumbnailBatch);
  return new (status.exported ? StaticSiteClient : ApiClient)(network, thumbnails, status.editable);
}

/** Return a JPEG or null for each of `photoIds`. @param {string[]} photoIds */
async function fetchThumbnailBatch(photoIds) {
  const body = await fetchBytes("thumbnails", createPostOptions(photoIds));
  let offset = 0;
  return photoIds.map(() => {
    const byteCount = new DataView(body).getUint32(offset);
    offset += 4 + byteCount;
    return byteCount ? body.slice(offset - byteCount, offset) : null;
  });
}

/** Return a JPEG or null for each of `photoIds`, from an exported site. @param {string[]} photoIds */
function fetchThumbnailFiles(photoIds) {
  const jpegs = photoIds.map((id) =>
    fetchBytes(`thumbnails/${id.slice(1, 3)}/${id.slice(3)}.jpg`).catch((error) => {
      if (error instanceof ConnectionError) throw error;
      return null; // Some static hosts report a missing file with status 403.
    }),
  );
  return Promise.all(jpegs);
}

export class ApiClient {
  isStaticSite = false;
  /** In order of last use. @type {Map<string, Promise<any>>} */
  #responseCache = new Map();

  /** @param {NetworkResponse} network @param {ThumbnailCache} thumbnails @param {boolean} isEditable */
  constructor(network, thumbnails, isEditable) {
    this.network = network;
    this.thumbnails = thumbnails;
    this.isEditable = isEditable;
    this.hasImages = network.topics.some((node) => node.cover !== null);
    this.nodesById = new Map(network.topics.map((node) => [node.topic_id, node]));
  }

  /** Return the network node of `topicId`, or throw `NotFoundError`. @param {string} topicId */
  getNode(topicId) {
    const node = this.nodesById.get(topicId);
    if (!node) throw new NotFoundError("This build has no such topic.");
    return node;
  }

  /** @returns {Promise<TopicTagPair[]>} */
  fetchTags() {
    return this.fetchCachedJson("tags.json");
  }

  /** @returns {Promise<BuildResponse>} */
  fetchBuildReport() {
    return this.fetchCachedJson("build.json");
  }

  /** @param {string} tag @returns {Promise<TaggedPhotoCount[]>} */
  fetchTaggedPhotoCounts(tag) {
    return this.fetchCachedJson("tagged", { tag });
  }

  /** @param {string} query @param {number} count @returns {Promise<SearchResponse>} */
  fetchSearch(query, count) {
    return this.fetchCachedJson("search", { query, count });
  }

  /** @param {string} tag @param {string | undefined} topicId @param {number} count @returns {Promise<SearchResponse>} */
  fetchTaggedPhotos(tag, topicId, count) {
    return this.fetchCachedJson("tag", { tag, count, ...(topicId !== undefined && { topic: topicId }) });
  }

  /** @param {string} topicId @returns {Promise<TopicResponse>} */
  fetchTopic(topicId) {
    return this.fetchCachedJson("topic", { topic: topicId });
  }

  /** @param {string} topicId @param {string} photoId @returns {Promise<PhotoResponse>} */
  fetchPhoto(topicId, photoId) {
    return fetchJson(formatUrl("photo", { topic: topicId, photo: photoId }));
  }

  /**
   * @param {string} topicId @param {string} pickId @param {number} offset @param {number} count
   * @returns {Promise<PhotoListResponse>}
   */
  fetchRepresentedPhotos(topicId, pickId, offset, count) {
    return fetchJson(formatUrl("represented", { topic: topicId, photo: pickId, offset, count }));
  }

  /**
   * @param {string} topicId @param {number} clusterId @param {number} offset @param {number} count
   * @returns {Promise<PhotoListResponse>}
   */
  fetchClusterPhotos(topicId, clusterId, offset, count) {
    return fetchJson(formatUrl("cluster", { topic: topicId, cluster: clusterId, offset, count }));
  }

  /** @returns {Promise<EditDetails[]>} */
  fetchEdits() {
    return fetchJson("edits");
  }

  /** @returns {Promise<PendingTopic[]>} */
  fetchPendingTopics() {
    return fetchJson("pending");
  }

  /** @param {EditRequest} edit @returns {Promise<EditDetails>} */
  submitEdit(edit) {
    return fetchJson("edits", createPostOptions(edit));
  }

  /** @param {string} editId @returns {Promise<EditDetails>} */
  undoEdit(editId) {
    return fetchJson("undo", createPostOptions({ edit_id: editId }));
  }

  /** Call `fetchJson` through an LRU cache. Failures are not cached. @param {string} path @param {Query} [query] */
  fetchCachedJson(path, query) {
    const key = formatUrl(path, query);
    const response = this.#responseCache.get(key) ?? fetchJson(key);
    response.catch(() => this.#responseCache.delete(key));
    this.#responseCache.delete(key);
    this.#responseCache = new Map([...this.#responseCache].slice(-MAX_CACHED_RESPONSES)).set(key, response);
    return response;
  }
}

class StaticSiteClient extends ApiClient {
  /** @override */
  isStaticSite = true;

  /** @override */
  async fetchTaggedPhotoCounts() {
    return [];
  }

  /** @override */
  async fetchSearch() {
    return { photos: [], match_count: null, message: "This site searches only the names and tags of its topics." };
  }

  /** @override */
  fetchTaggedPhotos() {
    return this.fetchSearch();
  }

  /** @override @param {string} topicId */
  fetchTopic(topicId) {
    return this.fetchCachedJson(this.#getFilePath("topics", topicId));
  }

  /** @override @param {string} topicId @param {string} photoId */
  async fetchPhoto(topicId, photoId) {
    /** @type {PhotoResponse[]} */
    const photos = await this.fetchCachedJson(this.#getFilePath("photos", topicId));
    const photo = photos.find(({ photo_id }) => photo_id === photoId);
    if (!photo) throw new NotFoundError("This topic has no such photo.");
    return photo;
  }

  /** @override @param {string} topicId @param {string} pickId @param {number} offset @param {number} count */
  fetchRepresentedPhotos(topicId, pickId, offset, count) {
    return this.#fetchPhotoList("represented", topicId, pickId, offset, count);
  }

  /** @override @param {string} topicId @param {number} clusterId @param {number} offset @param {number} count */
  fetchClusterPhotos(topicId, clusterId, offset, count) {
    return this.#fetchPhotoList("clusters", topicId, clusterId, offset, count);
  }

  /**
   * Return one page of the list with `key` in the topic's file in `directory`.
   * @param {string} directory @param {string} topicId @param {string | number} key
   * @param {number} offset @param {number} count
   */
  async #fetchPhotoList(directory, topicId, key, offset, count) {
    /** @type {PhotoListResponse | undefined} */
    const list = (await this.fetchCachedJson(this.#getFilePath(directory, topicId)))[key];
    if (!list) throw new NotFoundError("This topic has no such pick or cluster.");
    return { ...list, photos: list.photos.slice(offset, offset + count) };
  }

  /** @param {string} directory @param {string} topicId */
  #getFilePath(directory, topicId) {
    return `${directory}/${this.network.revision}/${this.network.topics.indexOf(this.getNode(topicId))}.json`;
  }
}
