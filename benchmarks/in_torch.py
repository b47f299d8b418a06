"""The problems in eager PyTorch, on a GPU if it has one."""

import functools
from collections.abc import Callable

import problems
import torch
import torch.nn.functional as F
from torch import Tensor


def dense_layers(x: Tensor, params: list[Tensor], activation: Callable[[Tensor], Tensor]) -> Tensor:
    for w, b in zip(params[:-2:2], params[1:-2:2]):
        x = activation(torch.addmm(b, x, w))
    return torch.addmm(params[-1], x, params[-2])


def pde_loss(pde: problems.Pde, params: list[Tensor], *columns: Tensor) -> Tensor:
    columns = [column.detach().requires_grad_() for column in columns]
    outputs = dense_layers(torch.cat(columns, 1), params, getattr(torch, pde.activation))

    @functools.cache
    def gradients(path: str, output: int) -> tuple[Tensor, ...]:
        return torch.autograd.grad(derivative(path, output).sum(), columns, create_graph=True)

    def derivative(path: str, output: int = 0) -> Tensor:
        return gradients(path[:-1], output)[pde.inputs.index(path[-1])] if path else outputs[:, output : output + 1]

    return sum(residual.square().mean() for residual in pde.residuals(derivative))


def conv(x: Tensor, w: Tensor, b: Tensor, stride: int) -> Tensor:
    """A 5x5 convolution with TensorFlow's SAME padding and filter layout."""
    w = w.permute(3, 2, 0, 1)
    return F.conv2d(x, w, b, padding=2) if stride == 1 else F.conv2d(F.pad(x, (1, 2, 1, 2)), w, b, stride)


def last_layer(x: Tensor, params: list[Tensor]) -> Tensor:
    return torch.addmm(params[5], x.permute(0, 2, 3, 1).flatten(1), params[4])


def mlp_loss(params: list[Tensor], images: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(dense_layers(images, params, F.relu), labels.long())


def cnn_loss(params: list[Tensor], images: Tensor, labels: Tensor) -> Tensor:
    x = images.permute(0, 3, 1, 2)
    for w, b in (params[0:2], params[2:4]):
        x = F.max_pool2d(F.relu(conv(x, w, b, 1)), 2)
    return F.cross_entropy(last_layer(x, params), labels.long())


def wgan_gp_loss(params: list[Tensor], real: Tensor, fake: Tensor) -> Tensor:
    def critic(x: Tensor) -> Tensor:
        x = x.permute(0, 3, 1, 2)
        for w, b in (params[0:2], params[2:4]):
            x = F.leaky_relu(conv(x, w, b, 2), 0.2)
        return last_layer(x, params)

    between = (0.3 * real + 0.7 * fake).requires_grad_()
    slopes = torch.autograd.grad(critic(between).sum(), between, create_graph=True)[0].flatten(1).norm(dim=1)
    return (critic(fake) - critic(real)).mean() + 10.0 * (slopes - 1.0).square().mean()


def tiny_loss(params: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
    return (x * params[0] + params[1] - y).square().mean()


def make_step(name: str) -> Callable[[], float]:
    initial, arrays = problems.data(name)
    device = torch.accelerator.current_accelerator(check_available=True)
    params = [torch.tensor(array, device=device, requires_grad=True) for array in initial]
    arrays = [torch.tensor(array, device=device) for array in arrays]
    pde = problems.PDES.get(name)
    loss_of = functools.partial(pde_loss, pde) if pde else globals()[f"{name}_loss"]
    optimizer = torch.optim.Adam(params, problems.LEARNING_RATE, fused=True)

    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of(params, *arrays)
        loss.backward(inputs=params)
        optimizer.step()
        return loss.item()

    return step
