// Before version 12.3, libstdc++ writes a path as UTF-8 but reads one through this facet, as Latin-1. Any name that is
// not ASCII would be garbled. The linker takes this definition before that of the library's DLL.
#include <codecvt>
#include <locale>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE <= 12
std::codecvt_base::result std::codecvt<wchar_t, char, std::mbstate_t>::do_in(std::mbstate_t& state, const char* from,
                                                                             const char* from_end,
                                                                             const char*& from_next, wchar_t* to,
                                                                             wchar_t* to_end, wchar_t*& to_next) const {
    return std::codecvt_utf8_utf16<wchar_t>().in(state, from, from_end, from_next, to, to_end, to_next);
}
#endif
