"use strict";
// Titles and keyphrases come from strangers, so they reach the page only as text nodes and attribute values.
const PAGE_ROWS = 50;
const FIRST_BARS = innerWidth > 700 ? 8 : 4;
const [NAME, LINK, STATUS, LANGUAGE, CATEGORY, ABOUT, PHRASES, BRANDS] = Array(8).keys();

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const tableBody = document.querySelector("tbody");
const languageNames = new Intl.DisplayNames("en", { type: "language" });
const number = (count) => count.toLocaleString("en");
const sites = (count) => `${number(count)} ${count === 1 ? "site" : "sites"}`;
const holds = (phrases, value) => phrases.some((phrase) => phrase.toLowerCase() === value);

const FACETS = {
  status: (row, value) => row[STATUS] === value,
  language: (row, value) => row[LANGUAGE] === value,
  category: (row, value) => row[CATEGORY] === value,
  phrase: (row, value) => holds(row[PHRASES], value),
  brand: (row, value) => holds(row[BRANDS], value),
};
const isPhrase = (facet) => facet === "phrase" || facet === "brand";

let filters = [];
let matches = [];
let searchTexts;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function label(facet, value) {
  return facet === "language" && /^[a-z]{2,3}$/.test(value) ? languageNames.of(value) : value;
}

function filterButton(className, facet, value, ...after) {
  const text = label(facet, value);
  const button = make("button", { className }, make("bdi", {}, text), ...after);
  Object.assign(button.dataset, { facet, value: isPhrase(facet) ? value.toLowerCase() : value, text: value });
  return button;
}

function drawChart(facet, counts) {
  const section = byId(facet);
  section.hidden = counts.length === 0;
  const items = counts.map(([value, count], place) => {
    const bar = filterButton("bar", facet, value, " ", make("span", {}, number(count)));
    bar.title = `${label(facet, value)}: ${sites(count)}, ${((100 * count) / report.total).toFixed(1)}%`;
    bar.style.setProperty("--share", `${Math.max(1, (100 * count) / counts[0][1])}%`);
    return make("li", { hidden: place >= FIRST_BARS }, bar);
  });
  section.querySelector("ul").append(...items);
  const rest = items.slice(FIRST_BARS);
  if (rest.length === 0) return;
  const toggle = make("button", { className: "plain", ariaExpanded: false }, `Show ${rest.length} more`);
  toggle.onclick = () => {
    const open = rest[0].hidden;
    for (const item of rest) item.hidden = !open;
    Object.assign(toggle, { ariaExpanded: open, textContent: open ? "Show fewer" : `Show ${rest.length} more` });
  };
  section.append(toggle);
}

function tableRow(row) {
  const link = row[LINK] && { href: row[LINK], target: "_blank", rel: "noopener noreferrer" };
  const chips = (facet, values) => values.filter(Boolean).map((value) => filterButton("chip", facet, value));
  const brands = chips("brand", row[BRANDS]);
  for (const brand of brands) brand.title = "The site's own name";
  const name = make(link ? "a" : "span", { className: "name", ...link }, make("bdi", {}, row[NAME]));
  const outcome = [...chips("status", [row[STATUS]]), ...chips("language", [row[LANGUAGE]])];
  return make(
    "tr",
    {},
    make("td", {}, name, make("bdi", { className: "about" }, row[ABOUT])),
    make("td", {}, ...outcome, ...chips("category", [row[CATEGORY]])),
    make("td", {}, ...chips("phrase", row[PHRASES]), ...brands),
  );
}

const same = (one, other) => one.facet === other.facet && one.value === other.value;

function showMore() {
  const shown = tableBody.rows.length;
  tableBody.append(...matches.slice(shown, shown + PAGE_ROWS).map(tableRow));
  const left = matches.length - tableBody.rows.length;
  Object.assign(byId("more"), { hidden: left === 0, textContent: `Show more (${number(left)} left)` });
  for (const button of document.querySelectorAll("[data-facet]")) {
    button.ariaPressed = filters.some((filter) => same(filter, button.dataset));
  }
}

// Neither case nor accents count in a search.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function update() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  if (words.length) searchTexts ??= report.rows.map((row) => folded(row.slice(STATUS).concat(row[NAME]).join("\n")));
  matches = report.rows.filter(
    (row, place) =>
      words.every((word) => searchTexts[place].includes(word)) &&
      filters.every(({ facet, value }) => FACETS[facet](row, value)),
  );
  const all = sites(report.rows.length);
  byId("count").textContent = words.length || filters.length ? `${number(matches.length)} of ${all}` : all;
  byId("filters").replaceChildren(...filters.map(({ facet, text }) => filterButton("chip", facet, text, " ×")));
  tableBody.replaceChildren();
  showMore();
}

function toggleFilter(button) {
  const chosen = { ...button.dataset };
  const wasOn = filters.some((filter) => same(filter, chosen));
  // A site has many phrases, but one outcome, language and category.
  filters = filters.filter((filter) => (isPhrase(chosen.facet) ? !same(filter, chosen) : filter.facet !== chosen.facet));
  if (!wasOn) filters.push(chosen);
  update();
  if (!button.isConnected) (byId("filters").lastChild ?? Object.assign(byId("count"), { tabIndex: -1 })).focus();
  const { top } = byId("count").getBoundingClientRect();
  if (top < 0 || top > 0.8 * innerHeight) byId("sites").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-facet]");
  if (button) toggleFilter(button);
});
byId("search").oninput = update;
byId("more").onclick = () => {
  const shown = tableBody.rows.length;
  showMore();
  tableBody.rows[shown].querySelector("a, button").focus();
};

document.title = `${report.source}: sitetags report`;
byId("source").textContent = report.source;
const dates = [...new Set([report.dates[0], report.dates.at(-1)])].join(" to ");
byId("totals").textContent = `${sites(report.total)}, ${number(report.tagged)} with keyphrases${dates && `, fetched ${dates}`}`;
if (report.total > report.rows.length) {
  byId("left-out").hidden = false;
  byId("left-out").textContent =
    `The charts count all ${sites(report.total)}. The table and its search hold the first ` +
    `${number(report.rows.length)}, and leave out the other ${number(report.total - report.rows.length)}.`;
}
for (const [facet, counts] of Object.entries(report.charts)) drawChart(facet, counts);
update();
