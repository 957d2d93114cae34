// An animated PNG holds the compressed data of ordinary ones, each after a chunk that says how long
// it shows. See the third edition of the PNG specification.
#include "io/png.h"

#ifdef GP_HAVE_PNG

#include "io/output_file.h"

#include <png.h>
#include <string.h>
#include <zlib.h>

// A chunk is its length, its name, its data and a checksum. The first is IHDR.
enum { SIGNATURE_BYTES = 8, CHUNK_BYTES = 12, START_BYTES = SIGNATURE_BYTES + CHUNK_BYTES + 13 };
enum { SIZE_OFFSET = SIGNATURE_BYTES + 8 };

static void write_chunk(FILE *file, const char *name, const png_byte *head, uint32_t head_bytes,
                        const char *body, uint32_t body_bytes) {
  png_byte word[4];
  png_save_uint_32(word, head_bytes + body_bytes);
  fwrite(word, 1, sizeof word, file);
  fwrite(name, 1, 4, file);
  fwrite(head, 1, head_bytes, file);
  fwrite(body, 1, body_bytes, file);
  const uLong sum = crc32(crc32(0, (const Bytef *)name, 4), head, head_bytes);
  png_save_uint_32(word, (png_uint_32)crc32(sum, (const Bytef *)body, body_bytes));
  fwrite(word, 1, sizeof word, file);
}

static void write_control(FILE *file, const gp_png_animation *animation, uint32_t sequence) {
  // The zeros put the frame in the corner, in the place of the last one.
  png_byte control[26] = {0};
  const unsigned ticks = animation->seconds_per_frame < 1 ? 60000 : 100;
  png_save_uint_32(control, sequence);
  memcpy(control + 4, animation->frames[0].start + SIZE_OFFSET, 8);
  png_save_uint_16(control + 20, (unsigned)(animation->seconds_per_frame * ticks + 0.5));
  png_save_uint_16(control + 22, ticks);
  write_chunk(file, "fcTL", control, sizeof control, "", 0);
}

static gp_status write_frames(FILE *file, void *data) {
  const gp_png_animation *animation = data;
  png_byte counts[8];
  png_save_uint_32(counts, (png_uint_32)animation->count);
  png_save_uint_32(counts + 4, (png_uint_32)animation->plays);
  fwrite(animation->frames[0].start, 1, START_BYTES, file);
  write_chunk(file, "acTL", counts, sizeof counts, "", 0);
  uint32_t sequence = 0;
  for (int64_t i = 0; i < animation->count; i++) {
    write_control(file, animation, sequence++);
    const gp_text frame = animation->frames[i];
    for (size_t at = START_BYTES, bytes; at + CHUNK_BYTES <= frame.length;
         at += CHUNK_BYTES + bytes) {
      const char *chunk = frame.start + at;
      bytes = png_get_uint_32((png_const_bytep)chunk);
      if (memcmp(chunk + 4, "IDAT", 4) == 0 && at + CHUNK_BYTES + bytes <= frame.length) {
        png_byte number[4];
        png_save_uint_32(number, sequence);
        sequence += i > 0;
        write_chunk(file, i > 0 ? "fdAT" : "IDAT", number, i > 0 ? sizeof number : 0, chunk + 8,
                    (uint32_t)bytes);
      }
    }
  }
  write_chunk(file, "IEND", counts, 0, "", 0);
  return GP_OK;
}

gp_status gp_write_png_animation(const char *path, gp_png_animation animation) {
  for (int64_t i = 0; i < animation.count; i++) {
    if (animation.frames[i].length < START_BYTES ||
        memcmp(animation.frames[i].start, animation.frames[0].start, START_BYTES) != 0) {
      return gp_fail(GP_ERROR_ARGUMENT,
                     "frame %lld has another size than the first; give all frames the same shape, "
                     "and a title to all or none",
                     (long long)i + 1);
    }
  }
  return gp_write_file(path, write_frames, &animation);
}

#else

gp_status gp_write_png_animation(const char *path, gp_png_animation animation) {
  (void)path, (void)animation;
  return gp_check_png(1, 1);
}

#endif
