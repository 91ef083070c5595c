package dev.heapmon.jmh;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.profile.ProfilerException;

/** The profiler's options, and the names of its files. */
final class Settings {
    private static final Set<String> AGENT_KEYS =
            Set.of("interval", "depth", "memory", "stacks", "sampler", "native", "native-interval");
    private static final String HELP = "the options are dir=FOLDER (heapmon-jmh by default), and the agent's interval, "
            + "depth, memory, stacks, sampler, native and native-interval; separate them with ;";
    /** File systems allow 255 bytes, and a temporary name is longer. */
    private static final int MAX_NAME_LENGTH = 180;

    private final List<String> agentOptions = new ArrayList<>();
    private Path folder = Path.of("heapmon-jmh");

    Settings(String options) throws ProfilerException {
        // JMH's own profilers take semicolons, and the agent takes commas.
        for (String item : options.split(";|,(?=[\\w -]+=)")) {
            String[] parts = item.split("=", 2);
            String key = parts[0].trim().toLowerCase(Locale.ROOT);
            if (parts.length == 2 && key.equals("dir")) {
                folder = Path.of(parts[1].trim());
            } else if (parts.length == 2 && AGENT_KEYS.contains(key)) {
                agentOptions.add(item);
            } else if (!item.isBlank()) {
                throw new ProfilerException(key.equals("help") ? HELP : "cannot use \"" + item + "\"; " + HELP);
            }
        }
    }

    String agentOptions() {
        return String.join(",", agentOptions);
    }

    /** Such as {@code shop.Orders.format-avgt-size=10.pb.gz}. A name that had to change gets a hash, to stay apart. */
    Path fileOf(BenchmarkParams benchmark) {
        StringBuilder wanted = new StringBuilder(benchmark.getBenchmark() + "-" + benchmark.getMode().shortLabel());
        StringBuilder name = new StringBuilder(wanted.toString().replaceAll("[^\\w.-]", "_"));
        for (String key : benchmark.getParamsKeys()) {
            String parameter = key + "=" + benchmark.getParam(key);
            wanted.append('-').append(parameter);
            // A dot before a letter could pass for another format's extension.
            name.append('-').append(parameter.replaceAll("[^\\w.+=-]|\\.(?!\\d)", "_"));
        }
        name.setLength(Math.min(name.length(), MAX_NAME_LENGTH));
        String hash = name.compareTo(wanted) == 0 ? "" : String.format("-%08x", wanted.toString().hashCode());
        return folder.resolve(name + hash + ".pb.gz");
    }
}
