package lines;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;

/** A Netty server that sends itself requests: so many for each of the paths, in turn. */
final class PooledBuffers {
    private static final int BUFFER_BYTES = 16 << 10;
    private static volatile StackTraceElement leakingLine;

    private PooledBuffers() {}

    public static void main(String[] args) throws Exception {
        EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        ServerBootstrap server = new ServerBootstrap().group(loop).channel(NioServerSocketChannel.class);
        server.childHandler(new ChannelInitializer<SocketChannel>() {
            @Override
            protected void initChannel(SocketChannel channel) {
                channel.pipeline().addLast(new HttpServerCodec(), new HttpObjectAggregator(1 << 20),
                        new GoodHandler(), new ScratchHandler(), new UploadHandler());
            }
        });
        int port = ((InetSocketAddress) server.bind("127.0.0.1", 0).sync().channel().localAddress()).getPort();
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            for (String path : args[1].split(",")) {
                URI uri = URI.create("http://127.0.0.1:" + port + "/" + path);
                try (InputStream body = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                    body.readAllBytes();
                }
            }
        }
        System.out.println("LEAKS_AT " + leakingLine);
        System.in.read();
        System.exit(0);
    }

    private static void reply(ChannelHandlerContext context, ByteBuf body) {
        FullHttpResponse response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, body);
        HttpUtil.setContentLength(response, body.readableBytes());
        context.writeAndFlush(response);
    }

    /** Releases a request for this path, and passes any other on. */
    private static boolean takes(String path, ChannelHandlerContext context, Object message) {
        if (((FullHttpRequest) message).uri().equals(path)) {
            ((FullHttpRequest) message).release();
            return true;
        }
        context.fireChannelRead(message);
        return false;
    }

    private static void forget(ByteBuf neverReleased) {
        leakingLine = new Throwable().getStackTrace()[1];
    }

    static final class GoodHandler extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (takes("/good", context, message)) {
                reply(context, context.alloc().directBuffer(BUFFER_BYTES).writeZero(100));
            }
        }
    }

    static final class ScratchHandler extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (takes("/scratch", context, message)) {
                forget(context.alloc().directBuffer(BUFFER_BYTES));
                reply(context, Unpooled.EMPTY_BUFFER);
            }
        }
    }

    static final class UploadHandler extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object neverReleased) {
            reply(context, Unpooled.EMPTY_BUFFER);
        }
    }
}
