// Reads the page's data, as columns.cpp wrote it.

async function unpackNumbers({ count, scale, rises, packed }) {
  const text = atob(packed);
  const gzipped = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) gzipped[at] = text.charCodeAt(at);
  const stream = new Response(gzipped).body.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const numbers = new Float64Array(count);
  let isSmall = true;
  for (let index = 0, at = 0, last = 0; index < count; index++) {
    // By arithmetic, since shifts have only 32 bits.
    const isNegative = bytes[at] & 1;
    let size = (bytes[at] & 127) >> 1;
    for (let place = 64; bytes[at++] & 128; place *= 128) size += (bytes[at] & 127) * place;
    last = (isNegative ? -size - 1 : size) * scale + (rises ? last : 0);
    numbers[index] = last;
    isSmall &&= Math.abs(last) < 2 ** 31;
  }
  return isSmall ? new Int32Array(numbers) : numbers;
}

export async function readColumns(columns) {
  const unpack = async ([name, value]) => [name, value.packed ? await unpackNumbers(value) : value];
  return Object.fromEntries(await Promise.all(Object.entries(columns).map(unpack)));
}
