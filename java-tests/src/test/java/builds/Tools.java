package builds;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Needs;
import harness.Program;
import harness.Result;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** What a user's build has: the adapters' jar, other projects' jars, and a compiler. */
final class Tools {
    static final Path RESOURCES = Path.of("src/test/resources/adapters").toAbsolutePath();

    private static Result build;

    private Tools() {}

    /** Maven's run over copies of the adapters and the example, as one project so that nothing is installed. */
    static synchronized Result build() {
        if (build == null) {
            Path folder = Build.newFolder();
            copyProject(Path.of("../agent/adapters"), folder.resolve("adapters"));
            copyProject(Path.of("example"), folder.resolve("example"));
            write(folder.resolve("pom.xml"), "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
                    + "<artifactId>both</artifactId><version>0</version><packaging>pom</packaging>"
                    + "<modules><module>adapters</module><module>example</module></modules></project>");
            build = maven("package", "-Dmaven.compiler.failOnWarning").in(folder).run();
        }
        return build.succeeded();
    }

    static Program maven(Object... arguments) {
        return withCommand(new Program(Needs.program("mvn"), "--batch-mode", "--no-transfer-progress", List.of(arguments)))
                .env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    }

    /** With {@code heapmon} on its PATH. */
    static Program withCommand(Program program) {
        return program.env("PATH", Build.COMMAND.getParent() + File.pathSeparator + System.getenv("PATH"))
                .patience(Duration.ofMinutes(10));
    }

    static Path adapters() {
        return build().file("adapters/target/heapmon-adapters.jar");
    }

    /** A class path of paths, and of the names of the jars that the POM copies. */
    static String classPath(Object... entries) {
        return Arrays.stream(entries)
                .map(entry -> entry instanceof Path ? entry : Path.of("target/tools", entry + ".jar").toAbsolutePath())
                .map(Object::toString)
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Returns the folder of its classes. */
    static Path compile(Path source, String classPath) {
        Path classes = Build.newFolder();
        ByteArrayOutputStream messages = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler().run(null, messages, messages,
                "--release", "11", "-cp", classPath, "-processorpath", classPath, "-d", classes.toString(), source.toString());
        assertThat(status).as("%s", messages).isZero();
        return classes;
    }

    static void copyProject(Path from, Path to) {
        try (Stream<Path> files = Files.walk(from)) {
            for (Path file : (Iterable<Path>) files.filter(Files::isRegularFile)::iterator) {
                Path relative = from.relativize(file);
                if (relative.getNameCount() == 1 || relative.startsWith("src")) {
                    write(to.resolve(relative), Files.readString(file));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Path write(Path file, String text) {
        try {
            Files.createDirectories(file.getParent());
            return Files.writeString(file, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
