package agent;

import static org.assertj.core.api.Assertions.assertThat;

import harness.Build;
import harness.Heapmon;
import harness.Jdk;
import harness.Jvm;
import harness.Namespace;
import harness.Needs;
import harness.Program;
import harness.Report;
import harness.Result;
import harness.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import workloads.stress.Obedient;

/** Who can read a profile, and what happens where its path is not a plain file of the user's. */
class SafeFilesTest {
    private static final String PRIVATE = "rw-------";
    private static final int STRANGER = 4242;

    private final Path folder = Build.newFolder();

    @Test
    void filesArePrivateAndRewritingNeverWidensThem() throws IOException {
        Path readOnly = file("read-only.json", "r--------");
        Path open = file("open.json", "rw-r--r--");
        withOpenUmask(program("file=new.pb.gz,file=read-only.json,file=open.json")).run().succeeded();
        assertThat(List.of(mode(folder.resolve("new.pb.gz")), mode(readOnly), mode(open)))
                .containsExactly(PRIVATE, "r--------", PRIVATE);
        assertIsProfile(readOnly);

        Files.createSymbolicLink(folder.resolve("link.json"), Path.of("linked.json"));
        withOpenUmask(Heapmon.command("convert", "new.pb.gz", "-o", "a.html", "-o", "link.json", "-o", readOnly)).run().succeeded();
        withOpenUmask(Heapmon.command("top", "new.pb.gz", "-o", "top.txt")).run().succeeded();
        for (String name : List.of("a.html", "linked.json", "top.txt")) {
            assertThat(mode(folder.resolve(name))).as(name).isEqualTo(PRIVATE);
        }
        assertThat(mode(readOnly)).isEqualTo("r--------");
        assertThat(Heapmon.text("top", folder.resolve("new.pb.gz"), "-o", "/dev/stdout")).contains("OutputTest.keep");
    }

    @Test
    void aMountedFileIsWrittenInPlaceAlsoInAReadOnlyFolder() throws IOException {
        List<Path> outside = List.of(file("a", "rw-r--r--"), file("b", "rw-r--r--"));
        String mounts = "mkdir sealed; touch p.json sealed/p.json; mount --bind sealed sealed; mount -o remount,bind,ro sealed; "
                + "mount --bind a p.json; mount --bind b sealed/p.json";
        Result run = Namespace.around(mounts, program("file=p.json,file=sealed/p.json")).in(folder).run().succeeded();

        assertThat(run.stderr().lines()).hasSize(2).allMatch(line -> line.endsWith("p.json cannot be replaced, so it is written in place"));
        for (Path file : outside) {
            assertIsProfile(file);
            assertThat(mode(file)).isEqualTo(PRIVATE);
        }
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("a", "b", "p.json", "sealed");
    }

    @Test
    void theCommandAlsoWritesAMountedFileInAReadOnlyFolder() throws IOException {
        Path outside = file("outside", PRIVATE);
        String mounts = "mkdir sealed; touch sealed/p.json; mount --bind sealed sealed; mount -o remount,bind,ro sealed; "
                + "mount --bind outside sealed/p.json";
        Program run = Heapmon.command("run", "-o", "sealed/p.json", Jvm.on(Jdk.newest()).main(OutputTest.class, "RETURN").words());
        assertThat(Namespace.around(mounts, run).in(folder).run().succeeded().stderr()).contains("written in place");
        assertIsProfile(outside);
    }

    @Test
    void aStrangersFileOrLinkInAStickyFolderIsLeftAloneAndTheProfileGetsAnotherName() throws IOException {
        Path bait = file("bait", PRIVATE);
        Path theirs = stickyFolderWithStrangersFile("p.json");
        Path link = Files.createSymbolicLink(theirs.resolveSibling("link.json"), bait);
        new Program("chown", "-h", STRANGER, link).run().succeeded();
        Result run = unprivileged(program("file=shared/p.json,file=shared/link.json")).run().succeeded();

        assertThat(List.of(theirs, bait)).allSatisfy(file -> assertThat(file).hasContent("old"));
        for (String name : List.of("p-uid0.json", "link-uid0.json")) {
            assertThat(run.stderr()).contains(theirs.resolveSibling(name) + " is written");
            assertIsProfile(theirs.resolveSibling(name));
            assertThat(mode(theirs.resolveSibling(name))).isEqualTo(PRIVATE);
        }
    }

    @Test
    void periodicFilesRotateUnderTheOtherNameWhichIsGivenOnce() throws IOException {
        Path theirs = stickyFolderWithStrangersFile("p.json");
        Program program = Jvm.on(Jdk.newest()).agent("every=1s,keep=2,file=shared/p.json").main(Obedient.class);
        try (Running jvm = unprivileged(program).start()) {
            jvm.await("an older file", () -> theirs.getParent().toFile().list((in, name) -> name.startsWith("p-uid0-")).length > 0);
            assertThat(jvm.finish().succeeded().stderr()).containsOnlyOnce("cannot be replaced");
        }
        assertThat(theirs).hasContent("old");
        assertThat(theirs.getParent().toFile().list()).hasSize(3).contains("p-uid0.json");
    }

    private Path stickyFolderWithStrangersFile(String name) throws IOException {
        Needs.that(System.getProperty("user.name").equals("root"), "root, to make another user's file");
        Path shared = Files.createDirectory(folder.resolve("shared"));
        Path theirs = file("shared/" + name, "rw-rw-rw-");
        new Program("chown", STRANGER, shared, theirs).run().succeeded();
        new Program("chmod", "1777", shared).run().succeeded();
        return theirs;
    }

    /** Root without the right to rename other users' files is like any user, and can still read the build. */
    private Program unprivileged(Program program) {
        return new Program(Needs.program("setpriv"), "--bounding-set=-fowner", "--inh-caps=-fowner", program.words()).in(folder);
    }

    private Program withOpenUmask(Program program) {
        return new Program("sh", "-c", "umask 022; exec \"$@\"", "sh", program.words()).in(folder);
    }

    private static Program program(String options) {
        return Jvm.on(Jdk.newest()).agent(options).main(OutputTest.class, "RETURN");
    }

    private Path file(String name, String mode) throws IOException {
        return Files.setPosixFilePermissions(Files.writeString(folder.resolve(name), "old"), PosixFilePermissions.fromString(mode));
    }

    static String mode(Path file) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
    }

    private static void assertIsProfile(Path file) {
        assertThat(Report.read(file).under("keep")).isNotEmpty();
    }
}
