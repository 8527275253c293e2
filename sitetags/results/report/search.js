"use strict";
// What a search means: every word, quoted phrase and pasted address in it must be found.
const PLAIN = { ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ", ʼ: "'" };
const SPECIAL = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
const UNSPACED = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]/.source;
const LETTER = `(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}])`;
const TERM = /["“”„«»]([^"“”„«»]*)["“”„«»]?|[^\s"“”„«»]+/g;
const ADDRESS = /^(?:https?:\/\/|www\.)[^/]|^[^/]+\.\p{L}{2,}\//iu;
// A word's own ending, and a pattern for those of its singular and plural.
const NUMBERS = [
  [/(?<=.[^aeiou])(?:y|ies?)$/, "(?:y|ies?)"],
  [/(?<=x|ch|sh|ss)(?:es?)?$/, "(?:es?)?"],
  [/(?<=...)s$|$/, "s?"],
];
const NO_PLURAL = /^(?:news?|goods?|saas)$/;

// Neither case nor accents count.
function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
  return bare.replace(SPECIAL, (letter) => PLAIN[letter]).normalize();
}

// Whole words, whatever stands between them, so "e-commerce", "e commerce" and "ecommerce" find one another.
function wordPattern(term, isQuoted) {
  const words = folded(term).match(/[\p{L}\p{N}\p{M}]+[+#]*/gu);
  if (!words) return /(?:)/;
  const isLetter = (character) => new RegExp(LETTER, "u").test(character);
  let ending = term.endsWith("*") || !isLetter(words.at(-1).at(-1)) ? "" : `(?!${LETTER})`;
  if (ending && !isQuoted && /^[a-z]{3,}$/.test(words.at(-1)) && !NO_PLURAL.test(words.at(-1))) {
    const [own, both] = NUMBERS.find(([own]) => own.test(words.at(-1)));
    words.push(words.pop().replace(own, ""));
    ending = both + ending;
  }
  const spelled = (word) => [...word].join(word.length > 3 ? "['’-]?" : "").replaceAll("+", "\\+");
  const [first, ...rest] = words.map(spelled).join("[^\\p{L}\\p{N}\\n]*");
  // Looking behind only after the first letter has matched is many times quicker.
  return new RegExp(`${first}${isLetter(first) ? `(?<!${LETTER}.)` : ""}${rest.join("")}${ending}`, "u");
}

// "https://www.acme.test/shop?a" gives "acme.test/shop/".
function placeOf(address) {
  try {
    const { hostname, pathname } = new URL(address.includes("://") ? address : `https://${address}`);
    return (hostname.replace(/^www\./, "") + pathname.replace(/\/?$/, "/")).toLowerCase();
  } catch {
    return "";
  }
}

// The rows for that very page or, if there are none, for its site.
function atAddress(rows, address) {
  const place = placeOf(address);
  const places = (row) => (row.places ??= [row.input, row.url].map(placeOf));
  const under = (start) => rows.filter((row) => start && places(row).some((own) => own.startsWith(start)));
  const exact = under(place);
  return exact.length ? exact : under(place.replace(/\/.*/, "/"));
}

function search(rows, query, textOf) {
  for (const [term, quoted] of query.matchAll(TERM)) {
    const pattern = wordPattern(quoted ?? term, quoted !== undefined);
    const holds = (row) => pattern.test((row.text ??= folded(textOf(row))));
    rows = ADDRESS.test(quoted ?? term) ? atAddress(rows, quoted ?? term) : rows.filter(holds);
  }
  return rows;
}
