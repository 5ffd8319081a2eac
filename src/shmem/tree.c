/*
 * tree.c
 *	  An ordered set of nodes that allocates nothing: a treap.
 *
 * lib/rbtree.c cannot live in shared memory, and a heap cannot say what follows a
 * key.  A node's weight is a hash of its address, which keeps the tree balanced.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "shmem/tree.h"

static inline uint32
weight(const TreeLink *node)
{
	return murmurhash32((uint32) ((uintptr_t) node / sizeof(TreeLink)));
}

/* No node in the tree may equal it. */
void
tree_insert(TreeLink **root, TreeLink *node, TreeOrder order)
{
	while (*root != NULL && weight(*root) > weight(node))
		root = &(*root)->child[order(node, *root) > 0];

	TreeLink *rest = *root;
	TreeLink **ends[] = {&node->child[0], &node->child[1]};

	while (rest != NULL)
	{
		bool is_after = order(rest, node) > 0;

		*ends[is_after] = rest;
		ends[is_after] = &rest->child[!is_after];
		rest = rest->child[!is_after];
	}
	*ends[0] = *ends[1] = NULL;
	*root = node;
}

/* Its key must not have changed since it was inserted. */
void
tree_remove(TreeLink **root, TreeLink *node, TreeOrder order)
{
	TreeLink *parts[] = {node->child[0], node->child[1]};

	while (*root != node)
		root = &(*root)->child[order(node, *root) > 0];
	while (parts[0] != NULL && parts[1] != NULL)
	{
		bool side = weight(parts[1]) > weight(parts[0]);

		*root = parts[side];
		root = &parts[side]->child[!side];
		parts[side] = *root;
	}
	*root = parts[0] ? parts[0] : parts[1];
}

/* The node that equals the key, or else the nearest after it or before it, or NULL */
TreeLink *
tree_seek(TreeLink *root, const TreeLink *key, TreeOrder order, bool after)
{
	TreeLink *nearest = NULL;

	while (root != NULL)
	{
		int side = order(key, root);

		if (side == 0)
			return root;
		if ((side < 0) == after)
			nearest = root;
		root = root->child[side > 0];
	}
	return nearest;
}
