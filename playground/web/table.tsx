import type { VNode } from "preact";

export function Table(props: { caption: string; columns: string[]; rows: (string | null)[][] }): VNode {
  return (
    <table>
      <caption>{props.caption}</caption>
      <thead>
        <tr>{props.columns.map((column, index) => <th key={index} scope="col">{column}</th>)}</tr>
      </thead>
      <tbody>
        {props.rows.map((row, index) => (
          <tr key={index}>{row.map((value, column) => <td key={column}>{value ?? <i>null</i>}</td>)}</tr>
        ))}
      </tbody>
    </table>
  );
}
