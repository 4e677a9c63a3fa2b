#define HAS_TYPE(function, ...) _Static_assert(_Generic(&function, __VA_ARGS__ : 1, default : 0), #function)
