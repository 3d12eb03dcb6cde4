// What the compiler expects of a C library.

#include <cstddef>

extern "C" {

void* memcpy(void* to, const void* from, std::size_t size) {
  void* next = to;
  asm volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
  return to;
}

void* memmove(void* to, const void* from, std::size_t size) {
  for (std::size_t done = 0; done < size; ++done) {
    const std::size_t index = to < from ? done : size - 1 - done;
    static_cast<volatile char*>(to)[index] = static_cast<const char*>(from)[index];
  }
  return to;
}

void* memset(void* to, int byte, std::size_t size) {
  void* next = to;
  asm volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
  return to;
}

int memcmp(const void* one, const void* other, std::size_t size) {
  const auto* left = static_cast<const volatile unsigned char*>(one);
  const auto* right = static_cast<const volatile unsigned char*>(other);
  for (std::size_t i = 0; i < size; ++i) {
    if (left[i] != right[i]) return left[i] - right[i];
  }
  return 0;
}

int bcmp(const void* one, const void* other, std::size_t size) { return memcmp(one, other, size); }

void* memchr(const void* bytes, int byte, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (static_cast<const volatile char*>(bytes)[i] == static_cast<char>(byte))
      return const_cast<char*>(static_cast<const char*>(bytes)) + i;
  }
  return nullptr;
}

std::size_t strlen(const char* text) {
  std::size_t size = 0;
  while (static_cast<const volatile char*>(text)[size] != '\0') ++size;
  return size;
}
}
