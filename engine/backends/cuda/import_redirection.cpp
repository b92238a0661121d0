#include "backends/cuda/import_redirection.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

namespace orthant::cuda {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF stores addresses as integers
void redirect_import(void* library, std::string_view symbol, void* replacement) {
  const link_map* image = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&image)) != 0) return;
  std::map<Elf64_Sxword, Elf64_Xword> dynamic_entries;  // glibc has already relocated the addresses among them.
  for (const auto* entry = image->l_ld; entry->d_tag != DT_NULL; ++entry)
    dynamic_entries[entry->d_tag] = entry->d_un.d_val;
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_entries[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic_entries[DT_STRTAB]);
  const Elf64_Addr page_size = sysconf(_SC_PAGESIZE);
  for (const Elf64_Rela& relocation : std::span(reinterpret_cast<const Elf64_Rela*>(dynamic_entries[DT_JMPREL]),
                                                dynamic_entries[DT_PLTRELSZ] / sizeof(Elf64_Rela))) {
    if (names + symbols[ELF64_R_SYM(relocation.r_info)].st_name != symbol) continue;
    const Elf64_Addr slot = image->l_addr + relocation.r_offset;
    if (mprotect(reinterpret_cast<void*>(slot - slot % page_size), page_size, PROT_READ | PROT_WRITE) == 0)
      *reinterpret_cast<void**>(slot) = replacement;
  }
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace orthant::cuda
