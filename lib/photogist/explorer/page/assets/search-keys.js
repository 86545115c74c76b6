// The normalization of queries and tags. photogist/search/keys.py documents it, and a test compares the two.

const MIN_STEM_LENGTH = 3;
const MIN_CORRECTED_LENGTH = 4;
/** Pairs of a singular and a plural suffix. @type {[string, string][]} */
const INFLECTION_SUFFIXES = [
  ["", "s"],
  ["s", "ses"],
  ["x", "xes"],
  ["o", "oes"],
  ["ch", "ches"],
  ["sh", "shes"],
  ["y", "ies"],
  ["f", "ves"],
  ["fe", "ves"],
  ["man", "men"],
  ["child", "children"],
  ["foot", "feet"],
  ["goose", "geese"],
  ["mouse", "mice"],
  ["tooth", "teeth"],
];

/** Return the case-folded letters, digits and emoji of `text`, with their accents. @param {string} text */
export function computeTagKey(text) {
  // JavaScript has no case folding. The round trip maps "ß" to "ss", and the replacement the final sigma.
  const foldedText = text.normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");
  return foldedText.replace(/\uFE0F|[^\p{L}\p{M}\p{N}\p{So}]/gu, "").normalize("NFC");
}

/** Return the tag key of `text` without the accents of Latin letters. @param {string} text */
export function computeSearchKey(text) {
  return computeTagKey(text)
    .normalize("NFD")
    .replace(/(?<=[a-z])[\u0300-\u036f]+/g, "")
    .normalize("NFC");
}

/** Return `key`, followed by its possible English singulars and plurals. @param {string} key */
export function listInflections(key) {
  const forms = [key];
  for (const [singular, plural] of INFLECTION_SUFFIXES) {
    if (key.endsWith(plural) && !key.endsWith("ss")) forms.push(key.slice(0, key.length - plural.length) + singular);
    if (key.endsWith(singular) && key.length >= MIN_STEM_LENGTH && (singular || !key.endsWith("s"))) {
      forms.push(key.slice(0, key.length - singular.length) + plural);
    }
  }
  return [...new Set(forms)].filter((form) => form === key || form.length >= MIN_STEM_LENGTH);
}

/** Return the strings at one edit from `key` that keep its first letter. @param {string} key */
export function listNearSpellings(key) {
  if (key.length < MIN_CORRECTED_LENGTH || !/^\p{L}+$/u.test(key)) return [];
  const letters = new Set(`abcdefghijklmnopqrstuvwxyz${key}`);
  const spellings = new Set();
  for (let index = 1; index <= key.length; index++) {
    const [head, tail] = [key.slice(0, index), key.slice(index)];
    spellings.add(head + tail.slice(1)).add(head + tail.slice(1, 2) + tail.slice(0, 1) + tail.slice(2));
    for (const letter of letters) spellings.add(head + letter + tail).add(head + letter + tail.slice(1));
  }
  return [...spellings].filter((spelling) => spelling !== key);
}
