// A stand-in for a server with TensorFlow linked in, for which no archive can be installed. It has
// the runtime's class names and layouts, and as much code. With SCRAMBLED the layouts are unknown.
#include <cstdio>
#include <functional>
#include <string>
#include <thread>
#include <vector>

asm(".pushsection .text\n.skip 33 << 20\n.popsection");

namespace tensorflow
{
struct NodeDef {
	virtual ~NodeDef() = default;
	void *metadata = nullptr, *inputs[3] = {};
	std::string *name, *op, *device;
};

struct OpKernel {
	virtual ~OpKernel() = default;
#ifdef SCRAMBLED
	long rubbish[8] = { 8, -8, 4096, 1L << 46, 1L << 62, 3, 5, 7 };
#endif
	NodeDef *node;
	int calls = 0;
};

struct AsyncOpKernel;
struct RunOptions {
};

struct OpKernelContext {
	void *unused[2] = { (void *)0x1000, (void *)1 };
#ifdef SCRAMBLED
	long rubbish[8] = { 8, -8, 4096, 1L << 46, 1L << 62, 3, 5, 7 };
#endif
	struct Params {
		long step_id;
		OpKernel *kernel;
		long others[16];
	} * params;
};

struct Device {
	virtual ~Device() = default;
	virtual void Compute(OpKernel *kernel, OpKernelContext *context) = 0;
	virtual void ComputeAsync(AsyncOpKernel *, OpKernelContext *, std::function<void()> done);
};

struct ThreadPoolDevice : Device {
	void Compute(OpKernel *kernel, OpKernelContext *context) override;
};

void Device::ComputeAsync(AsyncOpKernel *, OpKernelContext *, std::function<void()> done)
{
	done();
}

void ThreadPoolDevice::Compute(OpKernel *kernel, OpKernelContext *)
{
	kernel->calls++;
}

static Device *device = new ThreadPoolDevice;
static OpKernel *kernel = new OpKernel;

struct Executor {
	struct Args {
		long step_id;
	};
	virtual void RunAsync(const Args &args, int done) = 0;
};

namespace
{
struct ExecutorImpl : Executor {
	void RunAsync(const Args &args, int) override
	{
		OpKernelContext::Params params = { args.step_id, kernel, {} };
		OpKernelContext context;

		context.params = &params;
		std::thread([&] { device->Compute(kernel, &context); }).join();
	}
};
} // namespace

static Executor *executor = new ExecutorImpl;
using Names = std::vector<std::string>;

struct Session {
	virtual int Run(const RunOptions &, const Names &, const Names &, const Names &) = 0;
};

struct DirectSession : Session {
	int Run(const RunOptions &, const Names &, const Names &, const Names &) override;
	long last_step = 0;
};

int DirectSession::Run(const RunOptions &, const Names &, const Names &, const Names &)
{
	executor->RunAsync({ ++last_step }, 0);
	return 0;
}
} // namespace tensorflow

int main()
{
	using namespace tensorflow;
	Session *session = new DirectSession;

	kernel->node = new NodeDef;
	kernel->node->name = new std::string("scores/MatMul");
	kernel->node->op = new std::string("MatMul");
	kernel->node->device = new std::string("/device:CPU:0");
	for (int i = 0; i < 100; i++)
		session->Run({}, {}, { "scores:0" }, {});
	std::printf("%d ops\n", kernel->calls);
}
