// Packs a folder's files as a tarball, since a browser hands a folder over file by file.
const BLOCK = 512;
const SMALL_FILE = 2 ** 20; // Uploading is slow if it must open thousands of files.
const AT_A_TIME = 200;
const encoder = new TextEncoder();

function entry(type, name, content, size) {
  const header = new Uint8Array(BLOCK);
  const put = (text, at) => header.set(encoder.encode(text), at);
  put(name, 0);
  put(size.toString(8).padStart(12, "0"), 124);
  put(" ".repeat(8) + type, 148); // The checksum counts its own field as spaces.
  put(header.reduce((sum, byte) => sum + byte).toString(8).padStart(7, "0"), 148);
  return [header, content, new Uint8Array(-size & (BLOCK - 1))];
}

async function entries(file) {
  const path = encoder.encode(file.webkitRelativePath);
  const content = file.size < SMALL_FILE ? await file.arrayBuffer() : file;
  // GNU's type L gives the next entry a name of any length.
  return [...entry("L", "name", path, path.length), ...entry("0", "file", content, file.size)];
}

export async function tarball(files, progress) {
  const parts = [];
  for (let start = 0; start < files.length; start += AT_A_TIME) {
    progress(start / files.length);
    const batch = await Promise.all(files.slice(start, start + AT_A_TIME).map(entries));
    parts.push(new Blob(batch.flat()));
  }
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
