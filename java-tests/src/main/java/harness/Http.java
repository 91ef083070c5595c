package harness;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;

/** Requests to servers that a test started. */
public final class Http {
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();

    private Http() {}

    public static HttpResponse<String> get(URI url) {
        return get(url, HttpResponse.BodyHandlers.ofString());
    }

    /** Saves the body in a new file. The request must succeed. */
    public static Path download(URI url) {
        HttpResponse<Path> response = get(url, HttpResponse.BodyHandlers.ofFile(Build.newFolder().resolve("body")));
        if (response.statusCode() != 200) {
            throw new AssertionError(url + " gave " + response.statusCode() + ", and the cause is in " + response.body());
        }
        return response.body();
    }

    private static <T> HttpResponse<T> get(URI url, HttpResponse.BodyHandler<T> body) {
        return CLIENT.sendAsync(HttpRequest.newBuilder(url).timeout(Duration.ofMinutes(3)).build(), body).join();
    }
}
