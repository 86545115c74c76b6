// Edits as sentences.

/** @type {Record<EditAction, (topic: string, value: string) => string>} */
const FORMATTER_BY_ACTION = {
  pin: (topic) => `Pinned in ${topic}`,
  ban: (topic) => `Banned from ${topic}`,
  cover: (topic) => `Set as the cover of ${topic}`,
  add: (topic) => `Added to ${topic}`,
  remove: (topic) => `Removed from ${topic}`,
  rename: (topic, label) => `Renamed ${topic} to ${label}`,
  merge: (topic, target) => `Merged ${topic} into ${target}`,
  hide: (topic) => `Hid ${topic}`,
  promote: (tag) => `Promoted ${tag} to a topic`,
  approve: (topic) => `Approved ${topic}`,
};

/** @type {EditAction[]} */
const PHOTO_ACTIONS = ["pin", "ban", "cover", "add", "remove"];
/** The actions that need a topic to be summarized again. @type {EditAction[]} */
const DEFERRED_ACTIONS = ["add", "merge", "promote", "approve"];

/** The `photo_id` of such an edit is null if the build lacks the photo. @param {EditDetails} edit */
export const isPhotoEdit = ({ action }) => PHOTO_ACTIONS.includes(action);

/** The isolates keep right-to-left text from reordering the sentence. @param {string} text */
const quoteText = (text) => `“\u2068${text}\u2069”`;

/** @param {EditDetails} edit */
export function describeEdit({ action, topic_id, topic_label, value, target_label }) {
  // A renamed topic is called by its id, because its label is now `value`.
  const topic = topic_id === null ? "all topics" : quoteText((action !== "rename" && topic_label) || topic_id);
  return `${FORMATTER_BY_ACTION[action](topic, quoteText(target_label ?? value ?? ""))}.`;
}

/** Return the confirmation of `edit`, which says when it takes effect. @param {EditDetails} edit */
export const formatConfirmation = (edit) =>
  describeEdit(edit) + (DEFERRED_ACTIONS.includes(edit.action) ? " It takes effect at the next build." : "");
