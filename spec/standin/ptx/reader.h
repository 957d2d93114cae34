// What the two halves of the decoder share: declarations.c knows names, and decode.c instructions.
#ifndef STANDIN_PTX_READER_H
#define STANDIN_PTX_READER_H

#include "machine.h"

enum { MAX_WORD = 512 };

typedef struct ptx_symbol {
  const char *name; // In the module's text.
  size_t length;
  bool is_register;
  int64_t value; // The first register, an address, or a label's instruction.
  int64_t size;  // Of a variable. For registers, how many are numbered after the name, or 0.
} ptx_symbol;

typedef struct ptx_reader {
  const char *module, *at;
  char word[MAX_WORD]; // The last that was read, which starts at `word_start`.
  const char *word_start;
  ptx_kernel *kernel;
  ptx_symbol *symbols; // Those in scope, the innermost last.
  int64_t symbol_count;
} ptx_reader;

// A name, a number, a directive or one other character.
const char *ptx_read(ptx_reader *reader);
// Reads the character if it is next.
bool ptx_accept(ptx_reader *reader, char character);
void ptx_expect(ptx_reader *reader, char character);
// The word that has just been read is the number, or its minus sign.
uint64_t ptx_number(ptx_reader *reader);

// False if the text isn't a type, such as "f32".
bool ptx_parse_type(const char *text, ptx_type *type);
// Reads a declaration whose first directive has just been read, up to what follows its names.
void ptx_declare(ptx_reader *reader, bool is_kernel_parameter);
void ptx_declare_module_variables(ptx_reader *reader);

int ptx_constant_register(ptx_reader *reader, uint64_t value);
// What the word that has just been read names.
ptx_symbol ptx_find(const ptx_reader *reader);
// Reads a register, a number or a variable. Gives the register that has its value or address.
int ptx_read_value(ptx_reader *reader);

#endif
