// Puts other pages in the place of its own code, as programs do that want huge pages for it. The first argument
// chooses the pages. The second says whether "all" its code moves, only a "part", or all of it with `leaf`
// "changed".
#include <link.h>
#include <sys/mman.h>

#include "target.h"

enum { page = 4096 };

#define ON_OWN_PAGE KEEP __attribute__((aligned(page)))

ON_OWN_PAGE void leaf(void) {
  for (;;) SPIN(1000000);
}

ON_OWN_PAGE void middle(void) {
  ready();
  leaf();
}

static char* text;
static size_t text_size;

static int find_text(struct dl_phdr_info* program, size_t size, void* unused) {
  (void)size;
  (void)unused;
  for (const Elf64_Phdr* segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
       ++segment) {
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_X) == 0) continue;
    text = (char*)(program->dlpi_addr + segment->p_vaddr / page * page);
    text_size = (segment->p_vaddr % page + segment->p_memsz + page - 1) / page * page;
  }
  return 1;
}

ON_OWN_PAGE int main(int count, char** arguments) {
  if (count < 3) return 1;
  dl_iterate_phdr(find_text, NULL);
  if (is(arguments[2], "part")) {
    text = (char*)leaf;
    text_size = page;
  }
  // Like huge pages from the kernel's pool, these show in the map as a deleted file.
  const int file = is(arguments[1], "file") ? memfd_create("text", 0) : -1;
  if (file >= 0 && ftruncate(file, (off_t)text_size) != 0) return 1;
  char* copy =
      mmap(NULL, text_size, PROT_READ | PROT_WRITE, file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
  memcpy(copy, text, text_size);
  // dec %eax; jmp back to that
  static const unsigned char other_code[] = {0xff, 0xc8, 0xeb, 0xfc};
  if (is(arguments[2], "changed")) memcpy(copy + ((char*)leaf - text), other_code, sizeof other_code);
  mprotect(copy, text_size, PROT_READ | PROT_EXEC);
  if (mremap(copy, text_size, text_size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED) return 1;
  middle();
}
