// What a plan's operators do, by the first word of their descriptions.

const OPERATORS = {
  Source: ['source', 'A table’s changes, as they are streamed.'],
  Fixed: ['source', 'Rows that are there from the start.'],
  Compute: ['plain', 'Filters rows and computes columns.'],
  Union: ['plain', 'Passes on all its inputs’ changes.'],
  Negate: ['plain', 'Turns inserts into deletes, and the reverse.'],
  Repeat: ['plain', 'Makes copies of each row.'],
  Arrange: ['state', 'An index of its input, which joins look into.'],
  HalfJoin: ['join', 'Looks each change up in an index. It keeps no rows.'],
  Fewer: ['join', 'Sends each change to the index with fewer matches for it.'],
  Reduce: ['state', 'Keeps each group’s aggregates.'],
  Limit: ['state', 'Keeps rows in order, and gives the first.'],
  Rank: ['state', 'Keeps rows in order, and gives their ranks.'],
  Result: ['result', 'The view’s rows, which its readers are served from.'],
};

export function operatorOf(step) {
  const [name] = step.description.split(' ', 1);
  const [kind, purpose] = OPERATORS[name] ?? ['plain', ''];
  return { name, kind, purpose, detail: step.description.slice(name.length + 1) };
}
