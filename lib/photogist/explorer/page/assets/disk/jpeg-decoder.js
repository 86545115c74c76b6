// JPEG decoding at a reduced size. `ImageDecoder` scales while it decodes, but the target size must be known first, so
// the header is parsed here. `createImageBitmap` always decodes at full size, which makes a topic slower to open.

/** @typedef {{ image: VideoFrame | ImageBitmap, aspectRatio: number }} DecodedImage The caller must close `image`. */

const START_OF_FRAME_MARKERS = [0xffc0, 0xffc1, 0xffc2];

/**
 * Decode `jpeg` at the smallest scale at which its shorter side has `minSide` pixels, or at full size if it has fewer.
 * @param {ArrayBuffer} jpeg @param {number} minSide @returns {Promise<DecodedImage>}
 */
export async function decodeJpeg(jpeg, minSide) {
  const { width, height } = readDimensions(new DataView(jpeg));
  const scale = Math.min(8, Math.ceil((8 * minSide) / Math.min(width, height))) / 8; // JPEG scales in steps of 1/8.
  const [resizeWidth, resizeHeight] = [Math.ceil(width * scale), Math.ceil(height * scale)];
  const image = await decodeScaledFrame(jpeg, resizeWidth, resizeHeight).catch(() =>
    createImageBitmap(new Blob([jpeg]), { resizeWidth, resizeHeight, resizeQuality: "medium" }),
  );
  return { image, aspectRatio: width / height };
}

/**
 * Decode with `ImageDecoder`. Reject where it is undefined: in older browsers, and over plain HTTP from another host.
 * @param {ArrayBuffer} data @param {number} desiredWidth @param {number} desiredHeight
 */
async function decodeScaledFrame(data, desiredWidth, desiredHeight) {
  const decoder = new ImageDecoder({ data, type: "image/jpeg", desiredWidth, desiredHeight });
  try {
    return (await decoder.decode()).image;
  } finally {
    decoder.close();
  }
}

/** Read the width and height from the start-of-frame segment. @param {DataView} jpeg */
function readDimensions(jpeg) {
  let offset = 2;
  while (!START_OF_FRAME_MARKERS.includes(jpeg.getUint16(offset))) offset += 2 + jpeg.getUint16(offset + 2);
  return { height: jpeg.getUint16(offset + 5), width: jpeg.getUint16(offset + 7) };
}
