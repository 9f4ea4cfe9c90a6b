// The rows of rows.js, and how their values read. A row is its position in the review order.
"use strict";

const column = Object.fromEntries(COLUMNS);
const ALL_ROWS = column.photo_id.map((_, row) => row);
const OUTCOME_NAMES = {
  flagged: "Exudates found",
  negative: "No exudates found",
  ungradable: "Ungradable",
  failed: "Failed",
  pending: "Pending",
};
const EYE_NAMES = new Map([["R", "right"], ["L", "left"], ["B", "both"]]);

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Every text from the store enters the page through here or `textContent`, so it stays text. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const outcomeOf = (row) => REPORT.outcomes[column.outcome[row]];
const isJudged = (row) => outcomeOf(row) === "flagged" || outcomeOf(row) === "negative";
const fileOf = (row, extension) => `${REPORT.folder}/${column.photo_id[row]}${extension}`;
const count = (number) => number.toLocaleString("en");

function outcomeBadge(row) {
  return element("span", `outcome ${outcomeOf(row)}`, OUTCOME_NAMES[outcomeOf(row)]);
}

/** What weakens a result, or why there is none. */
function caveatOf(row) {
  const noMacula = isJudged(row) && column.dme_grade[row] === null;
  return [column.reason[row], noMacula && "macula not in view"].filter(Boolean).join("; ");
}

/** A small value is never rounded to nothing, nor a score to certainty. */
function decimal(value, unit = "") {
  if (value === null) return "";
  return (value > 0 && value < 0.005 ? "< 0.01" : value.toFixed(2)) + unit;
}

const measure = {
  grade: (row) => (isJudged(row) ? String(column.dme_grade[row] ?? "unknown") : ""),
  score(row) {
    const score = column.score[row];
    return score === 0 ? "< 0.01" : score >= 0.995 ? "> 0.99" : decimal(score);
  },
  lesions: (row) => (column.lesions[row] ? count(column.lesions[row]) : ""),
  area: (row) => (column.lesions[row] ? decimal(column.exudate_area_da[row], " DA") : ""),
  nearest: (row) => decimal(column.nearest_exudate_dd[row], " DD"),
  eye: (row) => EYE_NAMES.get(column.laterality[row]) ?? column.laterality[row],
};

/** The columns that came with the photograph, as pairs of name and value. */
function detailsOf(row) {
  return [...GIVEN].map(([name, values]) => [name, values[row]]).filter(([, value]) => value);
}

let searchTexts;

/** A test for the rows that hold every word of `query`. */
function matching(query) {
  const fold = (text) => text.normalize().toLowerCase();
  const words = fold(query).split(/\s+/).filter(Boolean);
  if (words.length && !searchTexts) {
    const searched = [column.source, column.reason, column.camera, ...GIVEN.values()];
    const textOf = (row) => `${searched.map((values) => values[row]).join(" ")} ${measure.eye(row)}`;
    searchTexts = ALL_ROWS.map((row) => fold(textOf(row)));
  }
  return (row) =>
    words.every((word) => searchTexts[row].includes(word) || column.photo_id[row] === word);
}
