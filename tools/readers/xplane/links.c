#include "tools/readers/xplane/links.h"

#include <stdlib.h>

void tft_xplane_links_add(struct tft_xplane_links *links, const struct tft_xplane_link *link)
{
	size_t index = links->next;

	if (index < links->ring.count) {
		struct tft_xplane_link *oldest = &links->ring.items[index];

		/* A later link may have taken over its key. */
		if (tft_xplane_links_find(links, oldest->key) == oldest)
			tft_map_remove(&links->indexes, oldest->key);
	}
	*tft_at(&links->ring, index) = *link;
	*tft_map_at(&links->indexes, link->key) = index;
	links->next = (index + 1) % TFT_XPLANE_LINK_LIMIT;
}

const struct tft_xplane_link *tft_xplane_links_find(const struct tft_xplane_links *links,
                                                    uint64_t key)
{
	const uint64_t *index = tft_map_find(&links->indexes, key);

	return index ? &links->ring.items[*index] : NULL;
}

void tft_xplane_links_free(struct tft_xplane_links *links)
{
	tft_map_free(&links->indexes);
	free(links->ring.items);
}
