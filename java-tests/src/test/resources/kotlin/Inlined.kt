package app

val kept = ArrayList<Any>()

fun main() {
    val words = List(100) { "word$it" }
    println("READY")
    readlnOrNull()
    repeat(20_000) { kept.add(words.map { it }) }
    repeat(4_000) { kept.add(filled { 7 }) }
    println("DONE")
    readlnOrNull()
}
