// Follows the includes in each precompiled header. It declares nothing.
//
// GCC leaves templates to be instantiated at the end of every program, even those that only the
// headers use. Evaluating them as constants makes it do that once, here.
#if defined __GLIBCXX__ && !defined __clang__ && __cplusplus >= 202002L && __GNUC__ >= 12

#ifdef _GLIBCXX_STRING
static_assert([]<class... Char>(Char... letter) {
    return ([]<class C>(C c) {
        const C text[20] = {c, c, c, c, c, c, c, c, c, c, c, c, c, c, c, c, c, c};
        std::basic_string<C> a(text, 18), b(18, c), d(text), e(a), f(text, text + 18), g;
        a += b, a += c, a += text, a.append(text, 18), a.append(40, c), a.push_back(c);
        b = a, b = text, b = std::move(d), b.assign(text, 18), b.swap(e), b.reserve(99);
        g = a + b + text + c, g.resize(300), g.resize(20), g.insert(0, text), g.erase(1, 1);
        g.replace(0, 1, text), g = g.substr(1), g.pop_back(), f.clear();
        return f.empty() && a != b && (a < b || b < a) && a.find(c) == 0 && *a.begin() == a[0]
            && a.end() != a.begin() && a.back() == *a.c_str() && a.length() == a.size();
    }(letter) && ...);
}('a', L'a', u8'a', u'a', U'a'));
#endif

#endif
