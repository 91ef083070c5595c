#include <cstdint>
#include <new>

// It keeps a large block afterwards, which shows in a profile if operator new was hooked.
extern "C" bool Java_release_InstallTest_recoversFromBadAlloc(void *, void *) {
    try {
        return operator new(PTRDIFF_MAX / 2) == nullptr;
    } catch (const std::bad_alloc &) {
        return operator new(256 << 20) != nullptr;
    }
}
