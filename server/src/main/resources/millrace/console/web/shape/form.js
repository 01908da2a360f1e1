// The form that defines a shape.

import { report } from '../api.js';
import { h } from '../dom.js';

const MAX_PARAMETERS = 20;

const input = (id, attributes) => h('input', { id, class: 'sql', autocomplete: 'off', spellcheck: 'false', ...attributes });
const field = (label, control) => h('label', { class: 'field' }, label, control);

/** The highest $n outside quotes. */
function parameterCount(where) {
  const numbers = [...where.replace(/'[^']*'|"[^"]*"/g, '').matchAll(/\$(\d+)/g)].map((match) => Number(match[1]));
  return Math.min(Math.max(0, ...numbers), MAX_PARAMETERS);
}

/** `onSubmit` is given the parameters of a shape request. */
export function shapeForm(signal, initial, onSubmit, ...extras) {
  const table = input('table', { value: initial.table, required: true, list: 'tables', placeholder: 'name or schema.name' });
  const where = h('textarea', { id: 'where', class: 'sql', rows: 1, spellcheck: 'false', placeholder: 'all rows' }, initial.where);
  const columns = input('columns', { value: initial.columns, placeholder: 'all, or the key and others' });
  const changesOnly = h('input', { id: 'changes-only', type: 'checkbox' });
  const parameters = Array.from({ length: MAX_PARAMETERS }, (_, i) => input(`param-${i + 1}`, { value: initial.params?.[i] }));
  const parameterRow = h('div', { class: 'parameters' }, parameters.map((control, i) => field(`$${i + 1}`, control)));
  const suggestions = h('datalist', { id: 'tables' });

  function showParameters() {
    const used = parameterCount(where.value);
    parameters.forEach((control, i) => (control.parentElement.hidden = i >= used));
    parameterRow.hidden = used === 0;
  }

  function submit() {
    const used = parameters.slice(0, parameterCount(where.value));
    onSubmit({
      table: table.value.trim(),
      where: where.value.trim() || null,
      columns: columns.value.trim() || null,
      ...Object.fromEntries(used.map((control, i) => [`params[${i + 1}]`, control.value])),
      ...(changesOnly.checked && { log: 'changes_only', replica: 'full' }),
    });
  }

  /** Marks the fields that an error names. */
  function blame(faults) {
    for (const control of [table, where, columns]) {
      const blamed = control.id in faults;
      control.ariaInvalid = blamed ? 'true' : null;
      control.setAttribute('aria-describedby', blamed ? 'problem' : '');
    }
  }

  const element = h('form', { class: 'card shape-form' },
    h('div', { class: 'fields' }, field('Table or view', table), field('Where', where), field('Columns', columns)),
    parameterRow,
    h('div', { class: 'actions' },
      h('button', { class: 'primary' }, 'Subscribe'),
      extras,
      h('label', { class: 'check' }, changesOnly, 'Changes only, without loading rows')),
    suggestions);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    submit();
  });
  where.addEventListener('input', showParameters);
  where.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      element.requestSubmit();
    }
  });
  showParameters();
  report('tables', {}, signal).then(
    (names) => suggestions.append(...names.map((value) => h('option', { value }))),
    () => {}, // The form works without suggestions, and a subscription would meet and show the same fault.
  );
  return { element, submit, blame };
}
