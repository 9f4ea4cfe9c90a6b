// Rows, and how their values read.
"use strict";

const SERVED = REPORT.reader !== null;
const JUDGED = new Set(["referred", "flagged", "undecided", "partial", "negative"]);
const MARK_NAMES = { yes: "Exudates", no: "No exudates", ungradable: "Ungradable" };
const SIDES = { L: "left", R: "right" };
const COUNTS = {
  exudates: "lesions",
  haemorrhages: "haemorrhage_count",
  microaneurysms: "microaneurysm_count",
  soft_exudates: "soft_exudate_count",
};

class ServerError extends Error {}

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Every text from the store enters the page through here or `textContent`, so it stays text. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** The key's Latin letter, wherever the layout has another script. */
function keyOf({ key, code }) {
  if (key.length > 1) return key;
  if (code === "Slash" && key === ".") return "/"; // Cyrillic layouts have no slash there.
  return (key > "~" && code.startsWith("Key") ? code.slice(3) : key).toLowerCase();
}

const rowAt = (columns, place) =>
  Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[place]]));
const isJudged = (row) => JUDGED.has(row.outcome);
const fileOf = (row, ending) => `${REPORT.folder}/${row.photo_id}${ending}`;
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (parts, between = " · ") => parts.filter(Boolean).join(between);
const inWords = (name) => name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());
const fileName = (row) => row.source.slice(row.source.lastIndexOf("/") + 1);
const folderOf = (row) => row.source.slice(0, row.source.lastIndexOf("/") + 1);
const sideOf = (row) => row.side || SIDES[row.laterality_seen] || "";

/** A side that nobody recorded is the model's guess. */
const eyeOf = (row) => sideOf(row) && `${sideOf(row)} eye${row.side ? "" : "?"}`;

/** Who and which eye, and then what else tells this photograph from others. */
function namesOf(row) {
  const others = [row.patient && fileName(row), row.taken_at];
  return [joined([row.patient || fileName(row), eyeOf(row)]), joined(others)];
}

/** A blind reader's unmarked rows have no outcome. */
function outcomeBadge({ outcome }) {
  return element("span", `outcome ${outcome ?? "unseen"}`, REPORT.outcomes[outcome] ?? "Hidden until marked");
}

/** What a referral rests on, since its badge does not say. */
function groundsOf(row) {
  if (row.outcome !== "referred") return [];
  const others = REPORT.types.slice(1).filter((type) => row[COUNTS[type]]);
  const exudates = row.dme_grade === 2 ? "exudates at the macula" : row.verdict === "yes" && "exudates";
  return [exudates, ...others.map((type) => type.replace("_", " "))].filter(Boolean);
}

/** What weakens a result, or why there is none. */
function caveatOf(row) {
  const superseded = row.superseded && "a newer file has replaced it";
  if (!isJudged(row) || row.outcome === "undecided") return joined([superseded, row.reason], "; ");
  const ofPicture = row.reason.replace(row.misfiled, "").replace(/; $/, "");
  const flaw = ofPicture.replace(/ to rule exudates out$|^the macula is not in view$/, "");
  const noMacula = row.dme_grade === null && "the macula is not in view";
  const poor = flaw && `there may be more, since the picture is poor (${flaw})`;
  return joined([superseded, row.misfiled, poor, noMacula], "; ");
}

/** A small value is never rounded to nothing, nor a score to certainty. */
function decimal(value, unit = "") {
  if (value === null) return "";
  return (value > 0 && value < 0.005 ? "< 0.01" : value.toFixed(2)) + unit;
}
const probability = (value) => (value === 0 ? "< 0.01" : value >= 0.995 ? "> 0.99" : decimal(value));

/** By column, its value as text. */
const measure = {
  dme_grade: (row) => (isJudged(row) ? String(row.dme_grade ?? "unknown") : ""),
  score: (row) => probability(row.score),
  referral_score: (row) => probability(row.referral_score),
  quality_score: (row) => decimal(row.quality_score),
  exudate_area_da: (row) => (row.lesions ? decimal(row.exudate_area_da, " DA") : ""),
  nearest_exudate_dd: (row) => decimal(row.nearest_exudate_dd, " DD"),
  ...Object.fromEntries(Object.values(COUNTS).map((name) => [name, (row) => (row[name] === null ? "" : count(row[name]))])),
};

/** The columns that came with the photograph, as pairs of name and value. */
function detailsOf(row) {
  return REPORT.given.map((name, n) => [inWords(name), row[`given${n}`]]).filter(([, value]) => value);
}

function thumbnail(row) {
  if (!row.pictured) return element("span", "no-picture", "no picture");
  return Object.assign(new Image(), { src: fileOf(row, ".small.jpg"), alt: "" });
}
