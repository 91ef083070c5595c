import java.io.File;
import java.util.stream.Collectors;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IType;
import org.openjdk.jmc.common.unit.UnitLookup;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;
import org.openjdk.jmc.flightrecorder.jdk.JdkAttributes;
import org.openjdk.jmc.flightrecorder.jdk.JdkFilters;

/** Prints each event as Mission Control's parser has it: weight, thread, class and frames, with tabs between. */
public class MissionControl {
    public static void main(String[] args) throws Exception {
        for (IItemIterable events : JfrLoaderToolkit.loadEvents(new File(args[0])).apply(JdkFilters.OBJ_ALLOC)) {
            IType<IItem> type = events.getType();
            for (IItem event : events) {
                System.out.println(String.join("\t",
                        "" + JdkAttributes.SAMPLE_WEIGHT.getAccessor(type).getMember(event).longValueIn(UnitLookup.BYTE),
                        JfrAttributes.EVENT_THREAD.getAccessor(type).getMember(event).getThreadName(),
                        JdkAttributes.ALLOCATION_CLASS.getAccessor(type).getMember(event).getFullName(),
                        JfrAttributes.EVENT_STACKTRACE.getAccessor(type).getMember(event).getFrames().stream()
                                .map(MissionControl::name).collect(Collectors.joining(" "))));
            }
        }
    }

    private static String name(IMCFrame frame) {
        return frame.getMethod().getType().getFullName() + "." + frame.getMethod().getMethodName() + ":" + frame.getFrameLineNumber();
    }
}
