/* Appended to a bare `class Solution`: calls a method on the JSON arguments, one to a line. */
extern "C" void upsolve_pause(int);

namespace upsolve {

inline int peek() {
    int next;
    while (isspace(next = getchar_unlocked()) || next == ',') continue;
    return ungetc(next, stdin);
}

inline std::string token() {
    std::string text;
    bool quoted = peek() == '"' && getchar_unlocked();
    for (int next; (next = getchar_unlocked()) != EOF && next != '"'; text += next) {
        if (quoted && next == '\\') next = getchar_unlocked();
        if (!quoted && strchr(",] \n", next)) return ungetc(next, stdin), text;
    }
    return text;
}

template <class Number> void parse(Number &value) {
    std::string text = token();
    value = text == "true" ? 1 : strtold(text.c_str(), nullptr);
}
inline void parse(std::string &value) { value = token(); }
inline void parse(char &value) { value = token()[0]; }

template <class Item> void parse(std::vector<Item> &items);

inline void parse(ListNode *&head) {
    std::vector<int> values;
    parse(values);
    ListNode **end = &head;
    for (int value : values) end = &(*end = new ListNode(value))->next;
}

inline void parse(TreeNode *&root) {
    std::vector<std::string> values;
    parse(values);
    std::vector<TreeNode **> places{&root};
    for (size_t at = 0; at < values.size() && at < places.size(); at++) {
        if (values[at] == "null") continue;
        TreeNode *node = *places[at] = new TreeNode(std::stoi(values[at]));
        places.insert(places.end(), {&node->left, &node->right});
    }
}

template <class Item> void parse(std::vector<Item> &items) {
    if (peek() != '[') fputs("an argument is not a list\n", stderr), exit(1);
    getchar_unlocked();
    while (peek() != ']' && peek() != EOF) {
        Item item{};
        parse(item);
        items.push_back(std::move(item));
    }
    getchar_unlocked();
}

template <class... Parameters, class Call> void call_with(Call call) {
    std::tuple<std::decay_t<Parameters>...> arguments;
    upsolve_pause(1);
    std::apply([](auto &...each) { (parse(each), ...); }, arguments);
    upsolve_pause(0);
    std::apply([&](auto &...each) { call(std::forward<Parameters>(each)...); }, arguments);
    upsolve_pause(1);
    exit(0);
}

template <class Result, class... Parameters> void call(Result (*method)(Parameters...)) {
    call_with<Parameters...>(method);
}

template <class Result, class... Parameters> void call(Result (Solution::*method)(Parameters...)) {
    call_with<Parameters...>(std::bind_front(method, new Solution()));
}

template <class Result, class... Parameters>
void call(Result (Solution::*method)(Parameters...) const) {
    call_with<Parameters...>(std::bind_front(method, new Solution()));
}

}
