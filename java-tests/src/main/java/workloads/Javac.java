package workloads;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Compiles Apache Commons Lang into the folder {@code classes}: a real program with deep stacks that seldom repeat.
 *
 * <p>Usage: {@code Javac <rounds>}. Prints {@code BEST_ROUND_NANOS} and the {@link Totals}.
 */
public final class Javac {
    private static final String ONE_SOURCE = "/org/apache/commons/lang3/StringUtils.java";

    public static void main(String[] args) throws IOException, URISyntaxException {
        String output = Files.createDirectories(Path.of("classes")).toString();
        List<String> options = List.of("-d", output, "-cp", output, "-proc:none", "-nowarn");
        long best = Long.MAX_VALUE;
        try (FileSystem jar = FileSystems.newFileSystem(Javac.class.getResource(ONE_SOURCE).toURI(), Map.of());
                Stream<Path> files = Files.walk(jar.getPath("/org"))) {
            Path[] sources = files.filter(file -> file.toString().endsWith(".java")).sorted().toArray(Path[]::new);
            for (int round = Integer.parseInt(args[0]); round > 0; round--) {
                long start = System.nanoTime();
                compile(sources, options);
                best = Math.min(best, System.nanoTime() - start);
            }
        }
        System.out.println("BEST_ROUND_NANOS " + best);
        Totals.print();
    }

    private static void compile(Path[] sources, List<String> options) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8)) {
            if (!compiler.getTask(null, files, note -> {}, options, null, files.getJavaFileObjects(sources)).call()) {
                throw new IllegalStateException("the sources did not compile");
            }
        }
    }
}
