// Formats numbers for display. Null and NaN become an empty string.

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const INTEGER_FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

const skipMissing =
  (format) =>
  (value, ...rest) =>
    value == null || Number.isNaN(value) ? "" : format(value, ...rest);

export const formatInteger = skipMissing(INTEGER_FORMAT.format);

export const formatFixed = skipMissing((value, digits = 2) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−"),
);

export const formatSigned = skipMissing(
  (value, digits = 2) => (value > 0 ? "+" : "") + formatFixed(value, digits),
);

export const formatSignificant = skipMissing((value) =>
  (Math.abs(value) < 100 ? value.toPrecision(2) : formatInteger(value)).replace("-", "−"),
);

/** Never rounds to 0 or 1. */
export const formatProbability = skipMissing((value) => {
  if (value >= 0.995) return ">0.99";
  return value < 0.005 ? "<0.01" : value.toFixed(2);
});

export const formatClpp = skipMissing((value) => {
  if (value >= 0.1) return formatProbability(value);
  return value < 0.001 ? "<0.001" : formatSignificant(value);
});

/** Returns the [mantissa, negated exponent] of a p-value, so that it cannot underflow. */
function splitPValue(negLog10P, decimals) {
  const exponent = Math.ceil(negLog10P);
  const [mantissa, carry] = (10 ** (exponent - negLog10P)).toExponential(decimals).split("e");
  return [mantissa, String(exponent - Number(carry))];
}

export const formatPValue = skipMissing((negLog10P) => {
  if (negLog10P < 2) return (10 ** -negLog10P).toPrecision(2);
  const [mantissa, exponent] = splitPValue(negLog10P, 1);
  return `${mantissa}×10⁻${[...exponent].map((digit) => SUPERSCRIPTS[digit]).join("")}`;
});

/** Formats -log10 p as p, for programs to read. Returns null for a missing value. */
export const formatPlainPValue = (negLog10P) =>
  negLog10P == null ? null : splitPValue(negLog10P, 3).join("e-");

export const formatDistance = skipMissing((bp) => {
  if (bp === 0) return "inside";
  return bp < 1000 ? `${bp} bp` : `${formatFixed(bp / 1000, bp < 10_000 ? 1 : 0)} kb`;
});

export const formatPosition = (chrom, pos) => `${chrom}:${formatInteger(pos)}`;

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatInteger(count)} ${count === 1 ? singular : plural}`;

export const formatSentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const replaceUnderscores = (name) => name?.replaceAll("_", " ") ?? "";
