package app

inline fun filled(value: () -> Long): LongArray {
    val array = LongArray(100)
    array.fill(value())
    return array
}
