// Unpacks what exporters/page/packed_columns.h packs.

function decode(bytes: Uint8Array, offset: number, count: number): Float64Array {
  const numbers = new Float64Array(count);
  for (let at = 0, last = 0; at < count; at++) {
    const first = bytes[offset++];
    let code = first & 127;
    for (let scale = 128; bytes[offset - 1] > 127; scale *= 128)
      code += (bytes[offset++] & 127) * scale;
    if (code > 0) last += first & 1 ? (code - 1) / 2 : -code / 2;
    numbers[at] = code > 0 ? last : NaN;
  }
  return numbers;
}

// Replaces each [offset, count] in `table` with its column, which is decoded on first use.
export function attachColumns(table: object, bytes: Uint8Array): void {
  for (const [name, [offset, count]] of Object.entries(table as Record<string, number[]>)) {
    const get = (): Float64Array => {
      const value = decode(bytes, offset, count);
      Object.defineProperty(table, name, { value });
      return value;
    };
    Object.defineProperty(table, name, { get, configurable: true });
  }
}

export function positionsWhere(count: number, isWanted: (at: number) => unknown): number[] {
  const found: number[] = [];
  for (let at = 0; at < count; at++) if (isWanted(at)) found.push(at);
  return found;
}

// Returns a function that lists the positions in `values` of any value from 0 to `count` - 1.
export function groupPositions(
  values: ArrayLike<number>,
  count: number,
): (value: number) => Int32Array {
  const starts = new Int32Array(count + 2);
  for (let at = 0; at < values.length; at++) if (values[at] >= 0) starts[values[at] + 2]++;
  for (let value = 2; value < starts.length; value++) starts[value] += starts[value - 1];
  const positions = new Int32Array(values.length);
  for (let at = 0; at < values.length; at++)
    if (values[at] >= 0) positions[starts[values[at] + 1]++] = at;
  return (value) => positions.subarray(starts[value], starts[value + 1]);
}
