// Samples in time. An entry gives the place of its first time in the table, and how many it has.

// As in the checker, times nearer than this are one moment.
const INSTANT = 1e-9;

function samplesPassed(times, entry, time) {
  let low = 0, high = entry.samples;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[entry.times + middle] <= time + INSTANT) low = middle + 1;
    else high = middle;
  }
  return low;
}

function isShown(times, schedule, time) {
  return schedule.first === (samplesPassed(times, schedule, time) % 2 === 0);
}

// Fills `out` from the two rows of `values` that lie around the time.
function blend(times, entry, time, values, start, out) {
  const before = Math.max(samplesPassed(times, entry, time) - 1, 0);
  const after = Math.min(before + 1, entry.samples - 1);
  const from = times[entry.times + before], to = times[entry.times + after];
  const share = to > from ? Math.min(Math.max((time - from) / (to - from), 0), 1) : 0;
  const a = start + before * out.length, b = start + after * out.length;
  for (let i = 0; i < out.length; i++) out[i] = values[a + i] + share * (values[b + i] - values[a + i]);
}
