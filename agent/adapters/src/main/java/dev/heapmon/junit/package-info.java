/** Annotations for JUnit 5. */
package dev.heapmon.junit;
